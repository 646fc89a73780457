"""How results show in a notebook."""

import html


def framed(page: str) -> str:
    """A whole HTML page, in a frame that keeps its styles from the notebook's."""
    readable = page.encode(errors="replace").decode()
    return f'<iframe sandbox srcdoc="{html.escape(readable)}" style="width:100%;height:640px;border:0"></iframe>'


class Picture:
    """A picture that shows in a notebook.

    Attributes
    ----------
    png : bytes
        The content of a PNG file.
    """

    def __init__(self, png: bytes) -> None:
        self.png = png

    def _repr_png_(self) -> bytes:
        return self.png
