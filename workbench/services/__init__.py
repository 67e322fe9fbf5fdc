"""Jobs that the front ends share: batch scoring, the report, precompilation and the launcher."""
