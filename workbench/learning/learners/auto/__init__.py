"""The Auto learner, which distills an ensemble into one small tree. learner.py is the entry point."""
