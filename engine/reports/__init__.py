"""An explanation as one self-contained page of HTML."""
