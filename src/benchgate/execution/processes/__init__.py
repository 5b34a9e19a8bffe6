"""The supervisor's handles on fork servers and on the children that run cases."""
