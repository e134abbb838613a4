title: Recipes
not_in_logs: builder refuses these before it builds.
faults:
  secret-in-recipe:
    meaning: A recipe has a password, token or key in a place that the image, its receipt and its evidence would store.
    fix: Remove it, and give it to the container when it starts.
