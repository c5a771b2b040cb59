"""What a diabetes clinic asks of a recording and of an answer, in its own figures and words."""
