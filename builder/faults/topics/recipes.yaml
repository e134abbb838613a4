title: Recipes
not_in_logs: builder refuses these before it builds.
faults:
  secret-in-recipe:
    meaning: A recipe has a password, token or key in a place that the image, its receipt and its evidence would store.
    fix: Remove it, and give it to the container when it starts.
  time-zone-missing:
    meaning: The image sets TZ to a zone that it has no data for, so its logs and its clock are in UTC.
    fix: Add `tzdata` to the recipe's `system_packages`.
    not_in_logs: Programs fall back to UTC without a word.
