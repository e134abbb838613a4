title: Model checks and template fixes
faults:
  dangling-link:
    meaning: A model file is a link to nothing, as in a hub cache snapshot that was copied or mounted without its blobs.
    fix: Copy the snapshot with `cp -rL`, or give `builder run IMAGE --model DIR` the snapshot itself, which mounts its blobs too.
    not_in_logs: Loaders report it as a missing file, which is `model-file-missing`.
  model-file-missing:
    meaning: The model's folder lacks its configuration, its tokenizer or a file that a checksum list names.
    fix: >-
      Download the file that `builder model check DIR` names, or copy it from the base model: a
      training run often saves only the weights.
    check: "`builder model check DIR` names what the folder lacks."
    signs:
      - text: "does not appear to have a file named {config.json|preprocessor_config.json|tokenizer|processor_config|configuration_|modeling_|tokenization_|params.json}"
        weight: 78
        certain: true
      - text:
          - "Cant load {image processor|feature extractor|video processor|processor|tokenizer} for"
          - "Could not locate the *.py inside"
          - "{Could not detect config format|No supported config format found}"
          - "Unrecognized model in ...Should have a model_type key"
          - "Failed to load mistral params.json"
          - "Cannot find {the config file for|adapter config file in}"
          - "No such file or directory: ...{/config.json|/tokenizer.json|/tokenizer.model|/tokenizer_config.json|/preprocessor_config.json|/vocab.json|/merges.txt|/adapter_config.json}"
          - "Not found: ...{tokenizer|spiece}.model"
        unless: "/.config/"
        weight: 64
      # The slow tokenizer is handed None for a file that is not there.
      - text: ["expected str, bytes or os.PathLike object, not NoneType", "TypeError: not a string", "NoneType object has no attribute endswith", "stat: path should be string"]
        near: ["vocab_file", "merges_file", "LoadFromFile"]
        weight: 68
      - text: ["Invalid repository ID or local directory specified", "Cant load the configuration of", "Couldnt instantiate the backend tokenizer", "Converting from {|SentencePiece and }Tiktoken failed"]
        weight: 52
    cases:
      - when: '(?P<folder>/[\w./+@-]+) does not appear to have a file named (?P<file>[\w.-]*\w)'
        meaning: $folder has no $file.
        fix: Copy $file, with the other JSON and tokenizer files, from the base model into $folder; or give the subfolder that holds them.
      - when: '(?:file named |locate the |/)(?P<file>[\w-]+\.(?:json|model|txt|py))\b'
        meaning: The model's folder has no $file.
        fix: Download $file, or copy it from the base model. `builder model check DIR` names any others.
    proved_by: [path $folder and not path $folder/$file]
    ruled_out_by: [path $folder/$file, container and not path $folder]
  model-file-invalid:
    meaning: A configuration or tokenizer file is empty, is not JSON, or lacks what a loader needs.
    fix: Download the file again.
    check: "`builder model check DIR` names the file and its fault."
    signs:
      - text: "It looks like the config file at...is not a valid JSON file"
        weight: 60
  model-file-encoding:
    meaning: A model's text file is not UTF-8, or a JSON file starts with a byte order mark.
    fix: Save it as UTF-8 without a byte order mark, or download it again.
    check: "`builder model check DIR` names the file."
    signs:
      - text: "Unexpected UTF-8 BOM"
        near: ["transformers/", "config.json", "tokenizer"]
        weight: 75
  empty-merges:
    meaning: merges.txt is empty and there is no tokenizer.json, so each character silently becomes a token.
    fix: Download the tokenizer's files again.
    not_in_logs: The server logs no error, and its answers are wrong.
  missing-tensors:
    meaning: The index or config.json asks for tensors that no shard holds, so the files are of different versions.
    fix: Download config.json, the index and the shards together.
    not_in_logs: Loaders report it as they do a missing file, which is `missing-shard`.
  zeroed-weights:
    meaning: A weight file has its full size and ends in zeros, like an interrupted download that reserved its space.
    fix: Run `builder model check DIR --sums FILE` or `builder model check DIR --hub-sums`; only a checksum can tell.
    not_in_logs: The server logs no error, and its answers are wrong.
  partial-download:
    meaning: A download tool left an unfinished file in the model's folder or cache.
    fix: Run the download again. If nothing is missing then, delete the file.
    not_in_logs: It is harmless, or shows as `missing-shard` or `truncated-weights`.
  model-file-changed:
    meaning: A model file differs from its recorded SHA-256 sum.
    fix: Copy or download the file again.
    not_in_logs: Only a checksum shows it.
  checksum-absent:
    meaning: A model file is not in the checksum list, so it was not compared.
    fix: Write the list again at the source, with `builder model check DIR --write-sums FILE`.
    not_in_logs: Only a checksum list shows it.
  model-format-unsupported:
    meaning: The server cannot read this kind of weights, as llama.cpp reads only GGUF.
    fix: Convert the model, or download it in the server's format.
    check: "`builder model check DIR --target T` compares the weights with what the server reads."
    signs:
      - text:
          - "invalid magic {characters|characters:|number|number:} {tjgg|lmgg|fmgg|PK|67676a74|67676d6c|algg}"
          - "GGUFv1 is no longer supported"
          - "this format is no longer supported"
          - "TYPE_*REMOVED, use"
          - "does not support {BitsAndBytes|BNB} quantization"
          - "{sharded|multi-file} GGUF...not supported"
          - "config file at ...gguf is not a valid JSON file"
          - "Unknown quantization method: {exl2|exl3|mlx|hqq|gguf}"
        weight: 82
        certain: true
      - text: ["invalid magic characters", "GGUF magic invalid", "failed to read magic"]
        near: ["{.safetensors|.pth|.pt|ggml-model*.bin|ggmlv3}"]
        weight: 81
      - text: ["GGUF model with architecture * is not supported", "Unknown gguf model_type", "Cant get gguf config for"]
        weight: 62
      # The checkpoint has the tensors of a quantisation that the server was not told of, or lacks.
      - text: ["KeyError: ...{.absmax|.qweight|.qzeros|.g_idx|.scales|.biases|.SCB|_scale|_scale_inv|.weight_packed|quant_state}", "no module or parameter named ...{.absmax|.qweight|.scales|.biases|_scale|.weight_packed}"]
        weight: 56
  model-is-skeleton:
    meaning: The model is a skeleton, which has only the headers of its weights, and the command needs their values.
    fix: Give the whole model. A server takes a skeleton only on a simulated card.
    not_in_logs: builder refuses it before a server starts.
  weight-headers-missing:
    meaning: The model has no weight files, and vLLM builds this kind of model from their headers, so a seal would not fit the real files.
    fix: Give the whole model, or a skeleton of it from `builder model skeleton DIR --out DIR`.
    not_in_logs: builder refuses it before a server starts.
  chat-template-bom:
    meaning: The chat template starts with a byte order mark, which silently starts every prompt.
    fix: Run `builder model template DIR --fix template-bom --in-place`.
    not_in_logs: The server logs no error, and its answers are wrong.
  chat-templates-differ:
    meaning: A model's copies of its chat template give different prompts, so the prompt depends on the reader and on whether a request has tools.
    fix: Make the copies equal, or name one with vLLM's `--chat-template`.
    not_in_logs: The server logs no error, and its answers are wrong.
  chat-template-unread:
    meaning: A chat template is in a subfolder, where no server looks for it.
    fix: Move it to the top of the model's folder.
    not_in_logs: The server reports it as `chat-template-missing`.
  doubled-assistant-header:
    meaning: The prompt holds the assistant's header twice, as after an edit of the template by line number.
    fix: Restore the publisher's template, or run `builder model template DIR --fix template-doubled-header --in-place`.
    not_in_logs: The server logs no error, and its answers are wrong.
  developer-role-dropped:
    meaning: The chat template drops or refuses a message with the role `developer`.
    fix: Run `builder model template DIR --fix template-developer-role --in-place`.
    check: "`builder model check DIR` tries that role. Look at the roles in the refused request."
    signs:
      - text: ["Unexpected message role", "Unknown {|message }role: developer", "roles are supported, got developer"]
        weight: 60
  late-system-dropped:
    meaning: The chat template drops or refuses a system message that is not the first message.
    fix: Run `builder model template DIR --fix template-late-system --in-place`.
    check: "`builder model check DIR` tries such a conversation."
    signs:
      - text: "System message must be at the beginning"
        weight: 85
        certain: true
  tool-arguments-garbled:
    meaning: The chat template refuses, drops or encodes twice a tool call's arguments that come as JSON text.
    fix: Run `builder model template DIR --fix template-tool-arguments --in-place`.
    check: "`builder model check DIR` tries a tool call whose arguments are JSON text."
    signs:
      - text: "Can only get item pairs from a mapping"
        near: ["chat_template", "chat template", "<template>"]
        weight: 65
      - text: "tool call arguments must be {an object|a parsed object|a dict}"
        weight: 75
  template-fix-declined:
    meaning: A change to a chat template failed its proof, so it was not made.
    fix: Leave the change out, and have the client send what the template takes.
    not_in_logs: Only `builder model template` reports it.
  no-thinking-switch:
    meaning: No variable of the chat template turns thinking on or off.
    fix: Serve the model as it is, or choose its instruct or thinking variant.
    not_in_logs: Only `builder model template` reports it.
  reasoning-parser-takes-answer:
    meaning: Thinking is off and vLLM's reasoning parser does not know, so replies may have the answer under `reasoning` and no `content`.
    fix: Serve with the arguments that `builder model template DIR --thinking off --reasoning-parser NAME` prints.
    not_in_logs: The server logs no error, and its answers are wrong.
  mrope-section-lost:
    meaning: A Qwen vision model's config.json has lost `mrope_section`, so the positions of image tokens come out wrong.
    fix: Copy `rope_scaling` from the base model's config.json.
    not_in_logs: The server logs no error, and its answers are wrong.
  mrope-trained-as-1d:
    meaning: A Qwen2-VL was saved by transformers 4.46, so it may have been trained with 1-D positions where vLLM uses M-RoPE.
    fix: Compare the server with the training environment. If they differ, train again with newer tools.
    not_in_logs: The server logs no error, and its answers are wrong.
  generation-config-ignored:
    meaning: vLLM before 0.8.0 does not take its sampling defaults from generation_config.json.
    fix: Send the sampling values with each request, or use a newer vLLM.
    not_in_logs: The server logs no error, and its answers are wrong.
  adapter-not-merged:
    meaning: The folder holds a LoRA adapter, which vLLM does not apply unless it is told to.
    fix: Merge the adapter into the base model, and serve the result.
    not_in_logs: The server ignores the adapter, or reports `model-file-missing`.
  vision-lora-ignored:
    meaning: An adapter changes the vision tower, and vLLM ignores that part, always before 0.14 and by default since.
    fix: Merge the adapter into the base model, and serve the result.
    not_in_logs: The server only warns, and its answers are wrong.
  weights-renamed:
    meaning: The tensors have the names that newer transformers releases write, which vLLM before 0.9.1 does not map.
    fix: Serve with vLLM 0.9.1 or later, or save the model with transformers 4.51.
    check: "`builder model check DIR --target T` compares the tensors' names with the server's version."
    signs:
      - text: "{KeyError:|no module or parameter named} {language_model|model.language_model|model.visual}"
        near: "qwen2{_5|}_vl"
        weight: 62
      # The older names have `model.` after `language_model.`.
      - text: "KeyError: {|model.}language_model.{embed_tokens|layers|norm}."
        weight: 62
  mistral-formats-mixed:
    meaning: The weights have Mistral's own tensor names, and the server would load them by a config.json in Hugging Face's format.
    fix: Keep either config.json with model*.safetensors, or params.json with consolidated*.safetensors.
    check: "`builder model check DIR` compares the tensors' names with the configuration."
    signs:
      - text: ["no module or parameter named {layers|tok_embeddings|vision_encoder} in {Mistral3|Mixtral}", "KeyError: layers.#.attention.{wq|wk|wv|wo}."]
        weight: 72
  image-limits-differ:
    meaning: The pixel limits that the server reads differ from others in the folder, so a picture may become a different number of tokens than in training.
    fix: Put the limits used in training into preprocessor_config.json.
    not_in_logs: The server logs no error, and its answers are wrong.
