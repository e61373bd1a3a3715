"""Classes, their members, the sweeps that keep those current, and stored rankings."""
