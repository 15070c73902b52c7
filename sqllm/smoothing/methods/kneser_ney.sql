-- Interpolated Kneser-Ney (Kneser and Ney 1995) is absolute discounting on adjusted counts.
{% include "smoothing/methods/absolute.sql" %}
