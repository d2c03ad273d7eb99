"""`podfit impact`: what a change of pools or releases would break and cure."""
