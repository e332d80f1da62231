"""The way to the C++ core: loading it, its values and errors, and the catalogues that it reads."""
