"""The content of small files."""

import base64

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"  # one red pixel
)
PDF = b"%PDF-1.4\n\xe2\xe3\xcf\xd3 an invoice\n%%EOF\n"
