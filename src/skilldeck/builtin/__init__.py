"""The built-in pack: ordinary manifests, and the functions behind them."""
