title: Card memory
faults:
  out-of-memory:
    meaning: The model, its activations and the KV cache for one request need more memory than the cards have.
    fix: Run `builder fit IMAGE --model DIR --simulate CARD`, which says how many cards or how short a context would do.
    not_in_logs: builder reports it for a server that it starts. It is no fault of an image, so `diagnose` shows it as the root error.
