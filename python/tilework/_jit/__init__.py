"""Rules written in Python: traces them, generates C++ from them, and compiles and runs that."""
