title: Parity with the training code
not_in_logs: Only a comparison of two answers shows these.
faults:
  record-failed:
    meaning: transformers could not run the model, so no reference was written.
    fix: Run `builder model record DIR --python PATH --debug` with the Python that trained the model.
  parity-server-unusable:
    meaning: The server does not answer, wants a key, or is not vLLM.
    fix: Check the address and the server's log, and put its key in VLLM_API_KEY.
  parity-request-refused:
    meaning: The server refuses a prompt that the reference answered.
    fix: Raise the limit that the server names, such as `--max-model-len` or `--limit-mm-per-prompt`, or record other prompts.
  parity-template:
    meaning: The server renders the same messages differently, for example with a different system prompt.
    fix: Serve the template used in training with vLLM's `--chat-template`, or have clients send what training added. `builder model check DIR` finds copies of a template that disagree.
  parity-double-bos:
    meaning: On one side the prompt starts with two BOS tokens.
    fix: Let only the template or the tokenizer write BOS. Remove the second from the template, and do not send `add_special_tokens` with chat requests.
  parity-tokenizer:
    meaning: The server splits the same text into different tokens.
    fix: Serve the tokenizer files used in training, and check them with `builder model check DIR --image IMAGE`.
  parity-tokenizer-adds-bos:
    meaning: The server's tokenizer adds a BOS token that the reference's does not, which doubles the template's own in /v1/completions.
    fix: Serve the tokenizer.json and tokenizer_config.json used in training, or send `add_special_tokens` as false.
  parity-image-size:
    meaning: The server scales or crops a picture differently, so it yields different image tokens.
    fix: Set the limits used in training (`min_pixels`, `max_pixels` or `size`) in preprocessor_config.json, or with vLLM's `--mm-processor-kwargs`.
  parity-sampling:
    meaning: The server's sampling defaults are not those of the model's generation_config.json.
    fix: Start vLLM with `--generation-config auto` and no override. Before vLLM 0.8.0, send the values with each request.
  parity-greedy-reference:
    meaning: transformers decodes this model greedily, while vLLM ignores `do_sample` and samples.
    fix: For the reference's answers, send `temperature` 0, or set it in vLLM's `--override-generation-config`.
  parity-stop-token:
    meaning: The server does not stop at a token that ends the reference's answer.
    fix: Add it to `eos_token_id` in the served generation_config.json, or send it in `stop_token_ids`.
  parity-positions:
    meaning: One side gives image tokens 1-D positions and the other M-RoPE, as when Qwen2-VL is trained through the forward() of transformers 4.46.
    fix: If the reference has 1-D positions, train again with newer tools, as vLLM has only M-RoPE. If the server has, restore `mrope_section` in its config.json.
  parity-numerics:
    meaning: On the same tokens, the server's logprobs differ from the reference's by more than rounding explains.
    fix: Check that it serves the same weights, with any adapter merged (`builder model check DIR`). If only prompts with pictures differ, compare the image processors. For a quantised model, set `--tolerance`.
  parity-no-logprobs:
    meaning: The server returns no logprobs, so its numerics cannot be compared.
    fix: Give the address of vLLM itself, not of a gateway that drops fields.
