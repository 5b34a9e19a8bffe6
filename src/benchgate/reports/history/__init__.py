"""The history for people: series, a night's review, a bisection and the site."""
