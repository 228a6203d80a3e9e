"""A typed answer as the application gets it: a value of its own type, where the store holds plain data."""

from msgspec.structs import replace

from skilldeck.core.run import Event, Run


def typed(run: Run) -> Run:
    if not run.output_type:
        return run
    from skilldeck.host.output_types import with_typed_output

    return with_typed_output(run)


def typed_event(event: Event) -> Event:
    return replace(event, run=typed(event.run)) if event.run else event
