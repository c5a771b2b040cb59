"""The figures of a glucose recording and its what-ifs."""
