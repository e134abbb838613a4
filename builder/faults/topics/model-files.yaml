title: Model files and templates
faults:
  path-not-in-container:
    meaning: The path of the model or template does not exist inside the container, so it may be taken for a name on the hub.
    fix: >-
      Mount it, and give its path inside the container. `builder run IMAGE --model DIR` mounts the
      folder at /model.
    check: "`ls PATH` in the container, with the path that the server was given."
    signs:
      - text:
          - "Repo id must be in the form repo_name or namespace/repo_name"
          - "Repo id must use alphanumeric chars...: {/|./|../|~}"
          - "appears path-like, but doesnt exist"
          - "the supplied chat template path doesnt exist"
          - "Incorrect path_or_model_id"
          - "Invalid repository ID or local directory specified"
          - "Cant load the configuration of {/|./}"
          - "Chat template * is not a built-in template name or a valid"
          - "{gguf_init_from_file:|gguf_init_from_file_impl:} failed to open"
          - "failed to open GGUF file"
          - "failed to open ...{.gguf|.bin}: No such file"
          - "Model path does not exist"
          - "{chat template|template|tokenizer|model|checkpoint} {file|path|directory|folder} {not found|does not exist|doesnt exist}"
          - "{chat template|template|tokenizer|checkpoint} {file|path|directory|folder} {/|./}...{does not exist|not found}"
          - "failed to open file ...{.jinja|.gguf}"
          - "The request model: /...does not exist"
          - "model {path|file|directory} {/|./}...{does not exist|not found}"
        unless: ["-0000#-of-", "Permission denied", "Too many open files"]
        certain: true
        doubted_by: ["Invalid repository ID", "Cant load the configuration", "failed to open"]
      - text:
          - "{Path|directory|folder} /...{model|Model}...{not found|does not exist}"
          - "{error|failed}{|:} {to open|opening} {file|model}...{.gguf|.jinja}"
          - "{Invalid|No such} {model|local model|model_path} {path|directory|dir}"
          - "{model_path|model_dir|model_name_or_path|--model|--model-path}...{does not exist|doesnt exist|is not a directory}"
          - "{/model|/data/|/mnt/}...is not a {valid |}{directory|local directory|local path}"
        unless: ["-0000#-of-", "Permission denied", "The model /", "NotFoundError, param", "404"]
        generic: true
        weight: 56
      - text:
          - "does not appear to have a file named config.json"
          - "No such file or directory: ...{/config.json|.jinja|.gguf}"
          - "No supported config format found in"
          - "Could not detect config format for no config file found"
          - "Cannot find any model weights with"
          - "Unrecognized model in {/|./}"
          - "Cant load tokenizer for {/|./}"
        weight: 55
      - text: "Can not open ...hbm"
        unless_near: ["malloc bpu memory", "ION_", "RESOURCE_EXHAUSTED"]
        weight: 55
      - text: ["is not the path to a directory containing", "bind source path does not exist", "No local weights found in"]
        weight: 55
      - text: ["{Error: /|Error: ./|Error: ../}...is not a local folder and is not a valid model identifier", "No adapter found for /", "{No such file or directory|FileNotFoundError}: /{model|mnt/model|data/model}", "{stat|open} /{model|mnt/model|data/model}...no such file or directory"]
        unless_near: ["401 Client Error", "gated repo"]
        generic: true
        weight: 50
      # The hub is asked only because no folder has that name.
      - text: "it looks like {/|./}...is not the path to a directory"
        weight: 84
      - text: ["{Repository Not Found for url|404 Client Error}...{huggingface.co|api/models}//", "Invalid repo_id: model, must be of format", "Invalid model_id: /"]
        weight: 72
      - text: "{No such file or directory|NotADirectoryError}"
        near: ["in {get_config|snapshot_download|_prepare_weights|maybe_override_with_speculators|load_chat_template|get_tokenizer}", "os.listdir(model"]
        unless: ["{.safetensors|.bin|.so|.lock}", "cache"]
        generic: true
        weight: 46
      - text: "is not a local folder and is not a valid model identifier"
        unless_near: ["401 Client Error", "gated repo", "Repository Not Found"]
        generic: true
        weight: 39
    cases:
      - when: '(?<![\w/:.])(?P<path>\.{0,2}/[\w./+@-]*\w)'
        meaning: $path does not exist inside the container, so it may be taken for a name on the hub.
        fix: Mount the host's folder so that $path exists, or give the path that it has inside the container. `builder run IMAGE --model DIR` mounts it at /model.
        check: "`ls $path` in the container."
    proved_by: [container and not path $path]
    ruled_out_by: [path $path]
  lfs-pointer:
    meaning: A model file holds a Git LFS pointer, a link or a web page in place of its data.
    fix: >-
      Run `builder model check DIR` to name the files, and download them again, with `git lfs pull`
      or the hub's own client.
    check: "`builder model check DIR` names such files, which are a few hundred bytes long."
    signs:
      - text:
          - "{HeaderTooLarge|header too large}"
          - "invalid load key, {v|<}"
          - "Unsupported operand {118|60}"
          - "without having git-lfs installed"
          - "check your parameter shards and git lfs"
          - "invalid magic {characters|characters:|number|number:} {vers|<!DO|<htm|73726576|0x73726576}"
          - "(magic, version) combination: 73726576"
          - "{Git LFS|Git-LFS|an LFS} {pointer|stub}"
          - "invalid {|GGUF |file }magic{|:| number| number:} {vers|1936876918}"
          - "{Unexpected token v in JSON|invalid character v looking for beginning of value}"
          - "parse error at line 1, column 1...last read: v"
        unless: ["HTTP", "431"]
        certain: true
        doubted_by: ["{HeaderTooLarge|header too large}"]
      - text: "version https://git-lfs.github.com/spec"
        weight: 75
        certain: true
      - text: ["expected value at line 1 column 1", "Expecting value: line 1 column 1 (char 0)"]
        near: ["tokenization_", "{Tokenizer|TokenizerFast}.from_file", "tokenizer.json", "tokenizer_config", "from_pretrained", "index.json", "get_checkpoint_shard_files", "load tokenizer", "_dict_from_json_file", "vocab.json", "initializing BPE", "weight_utils.py", "transformers_utils/"]
        unless: "column 1#"
        unless_near: ["response.json()", "requests/models.py", "tool_parser"]
        weight: 75
      - text: "{Exception|BPE|tokenizer}: expected value at line 1 column 1"
        unless: "column 1#"
        weight: 65
      - text:
          - "model_proto->ParseFromArray"
          - "could not parse ModelProto from"
          - "Error parsing message...sentencepiece"
          - "invalid magic characters"
          - "{GGUF magic invalid|Invalid GGUF magic}"
          - "{(bad magic)|invalid file magic|Protobuf parsing failed}"
          - "It looks like the config file at...is not a valid JSON file"
        weight: 55
        unless_near: &other-format ["{tjgg|lmgg|fmgg}", "load model from ...safetensors"]
      - text: ["values to unpack", "Incorrect padding", "Invalid base64", "Error parsing line"]
        near: "load_tiktoken_bpe"
        weight: 60
  truncated-weights:
    meaning: A model file is truncated or damaged, as by an interrupted download or copy.
    fix: >-
      Run `builder model check DIR` to name the file, and download it again. `builder model check
      DIR --write-sums` before a transfer and `--sums` after it find damage that keeps the size.
    check: "`builder model check DIR` compares each file's size with its header."
    signs:
      - text:
          - "MetadataIncompleteBuffer"
          - "incomplete metadata, file not fully covered"
          - "deserializing header: {InvalidHeader|invalid header|HeaderTooSmall|header too small|invalid JSON in header|invalid UTF-8 in header|InvalidOffset|invalid offset|TensorInvalidInfo}"
          - "PytorchStreamReader failed {reading|locating}"
          - "failed finding central directory"
          - "data is not within the file bounds"
          - "model is corrupted or incomplete"
          - "unexpectedly reached end of file"
          - "unexpected EOF, expected # more bytes"
          - "{failed to read|error reading} tensor data"
          - "tensor * {extends|is} beyond {the end of the file|file size|EOF}"
          - "exceeds file size"
          - "{digest mismatch, file must be downloaded again|integrity check failed, expected sha256}"
          - "{pickle data was truncated|storage has wrong byte size|storage has wrong size|mmap length is greater than file size}"
          - "Consistency check failed: file should be of size"
          - "gguf_init_from_file*: failed to read {tensor|key-value|magic|header}"
          - "{InvalidHeaderDeserialization|InvalidHeaderLength|InvalidHeaderStart|HeaderTooSmall}"
          - "{model|weight|safetensors|checkpoint|GGUF} {file is|files are|files are still|file appears to be} {corrupt|truncated|incomplete}"
          - "{corrupt|corrupted|truncated|damaged} {safetensors|GGUF|checkpoint|weight|shard} {file|shard|detected}"
          - "your checkpoint file is corrupted"
          - "state dictionary of the model you are trying to load is corrupted"
          - "invalid load key, x00"
          - "{sha256|checksum|hash} {mismatch|does not match|verification failed}...{.safetensors|.gguf}"
          - "{.safetensors|.gguf}...{sha256|checksum|size} mismatch: expected"
          - "offset+size (#) exceeds"
        unless_near: "has invalid ggml type"
        certain: true
        doubted_by: ["{InvalidHeader|invalid header|HeaderTooSmall|header too small}", "failed to read"]
      - text: ["EOF while parsing", "Unterminated string starting at", "cannot reshape array of size"]
        near: ["tokenization_", "tokenizer.json", "gguf_reader.py"]
        weight: 60
      - text: "{HeaderTooLarge|header too large}"
        unless: ["HTTP", "431"]
        weight: 45
      - text: ["GGUF magic invalid", "Invalid GGUF magic", "invalid magic characters", "wrong number of tensors; expected"]
        unless_near: *other-format
        weight: 45
      - text: ["Not enough data", "unexpected end of {file|data}", "{file|data} is {truncated|incomplete|corrupted}", "not within {the |}file bounds", "BadZipFile"]
        also: ["safetensors", "gguf", "checkpoint", "weight", "tensor"]
        generic: true
        weight: 60
      - text: ["Ran out of input", "unexpected EOF", "Unable to load weights from pytorch checkpoint"]
        near: ["torch/serialization.py", "load_state_dict", "gguf", "pytorch_model"]
        unless_near: ["_inductor", "torch_compile_cache"]
        generic: true
        weight: 55
      - text: ["SafetensorError: Error while deserializing", "SafetensorError: {invalid|Invalid}"]
        generic: true
        weight: 44
  missing-shard:
    meaning: The model's folder lacks a weight file that the model needs.
    fix: Run `builder model check DIR` to name the missing files, and resume the download.
    check: "`builder model check DIR` compares the files with the index."
    signs:
      - text:
          - "Weight files referenced in index but missing"
          - "{No such file or directory|FileNotFoundError}...{-of-#.safetensors|-of-#.bin|-of-#.gguf}"
          - "-of-#.{safetensors|bin|gguf}{|:|: open:| (} {No such file|does not exist|is missing|not found}"
          - "does not appear to have {a file|files} named...-of-#"
          - "{failed to load GGUF split|invalid split count|Missing # file(s) from index}"
          - "checkpoint {files|shards} {are missing|missing}"
          - "{missing|references missing} {shard|shard file}{|s|(s)}{:| from| referenced}"
          - "{index|index.json} references...missing"
          - "{Could not locate|Cannot find|Could not find|missing} ...-of-#.{safetensors|bin|gguf}"
          - "illegal split file"
          - "references # shard file(s) missing"
          - "{shard set|cached snapshot|sharded checkpoint}...is incomplete"
          - "{missing|Missing} {# |}{weight|safetensors|checkpoint|model} {files|shards|shard}{:| in| from| for}"
          - "{shard|Shard}{|s| file| files} {|are |is }{missing|not found}{:| in| from| on}"
          - "{expected|Expected} # shards{|,} {but |}found"
          - "{failed to open|Unable to open|Cannot open|No such file}...-0000#-of-0000#.gguf"
        unless: ["Loading safetensors", "%|"]
        weight: 85
        certain: true
      - text: ["Following weights were not initialized from checkpoint", "Some weights are not initialized from checkpoints"]
        weight: 70
      - text:
          - "No such file or directory: ...safetensors"
          - "Cannot find any {|safetensors }model weights with"
          - "no file named {pytorch_model.bin|model.safetensors}"
          - "does not appear to have a file named {pytorch_model|model.safetensors}"
        weight: 60
      - text: ["missing tensor", "weight * does not exist"]
        generic: true
        weight: 50
    cases:
      - when: '(?P<file>[\w./+-]*\w-\d+\.(?:safetensors|gguf|bin))'
        meaning: The model's folder lacks $file.
        fix: Resume the download, or fetch $file alone. `builder model check DIR` names any others.
    ruled_out_by: [path $file]
  tokenizer-saved-by-v5:
    meaning: The tokenizer's files were saved by transformers 5, and transformers 4 cannot read them.
    fix: >-
      Copy the tokenizer's files from the base model, or serve with transformers 5. `builder model
      check DIR --target T` names the keys at fault.
    check: "`builder model check DIR --target T` names the keys at fault."
    signs:
      - text: "Tokenizer class {TokenizersBackend|PythonBackend|SentencePieceBackend} does not exist"
        weight: 90
        certain: true
      - text: "list object has no attribute {keys|items}"
        near: ["special_tokens", "tokenization_utils", "SPECIAL_TOKENS_ATTRIBUTES", "tokenizer"]
        weight: 85
        certain: true
      - text: ["{cannot import name|has no attribute} TokenizersBackend", "TokenizersBackend...{does not exist|is not currently imported|not found|not recognized}"]
        unless: "TokenizersBackend{| object} has no attribute"
        weight: 78
      - text: "extra_special_tokens...{must be a dict|should be a dict|expected a dict|got list|is a list}"
    proved_by: [not version transformers 5]
    ruled_out_by: [version transformers 5]
  chat-template-missing:
    meaning: The model has no chat template that the server can find, so chat requests fail.
    fix: >-
      Run `builder model check DIR`. Copy chat_template.jinja from the instruction-tuned model into
      the folder's root, or give the server one with its --chat-template.
    check: "`builder model check DIR` shows which templates the folder has."
    signs:
      - text:
          - "default chat template is no longer allowed"
          - "tokenizer.chat_template is not set"
          - "{processor|tokenizer|model} does not have a chat template"
          - "No chat template is set for this processor"
          - "Template error: template not found"
          - "{No chat template available|does not define a chat template|Did not find a chat template}"
          - "{Could not|Cannot|Unable to} find {a |the |}chat template for"
          - "multiple chat templates {with no default|but none of them are named}"
          - "Chat template does not exist for this model"
          - "ChatTemplateResolutionError: {No|Cannot|Could not}"
          - "{must|need to} {provide|specify|pass|set} a chat template"
          - "{tokenizer|model|processor} {has no|lacks a|is missing a|does not contain a|does not include a|doesnt have a} chat{ |_}template"
          - "Cannot use {apply_chat_template|chat template functions}{|()} because"
          - "chat{ |_}template {must be set|must be provided|was not found|is not defined}"
        certain: true
      - text: ["No {|HuggingFace }chat template {is defined|is set|found|was found|provided}", "chat{ |_}template {is missing|is None|is not set|is required|not found}", "missing chat{ |_}template", "has no chat{ |_}template"]
        generic: true
        weight: 60
  chat-template-invalid:
    meaning: The chat template does not parse, or uses something that this server's Jinja lacks.
    fix: >-
      Run `builder model check DIR` to see the line, and restore the model's own template. Change
      thinking with `builder model template PATH --thinking off`, never with sed.
    check: "`builder model check DIR` renders the template."
    signs:
      - text:
          - "{TemplateSyntaxError|TemplateAssertionError}:"
          - "Encountered unknown tag"
          - "Jinja was looking for the following tags"
          - "expected token end of {print statement|statement block}"
          - "Missing end of comment tag"
          - "{failed to parse|error parsing|Error rendering prompt with jinja} {chat template|template: Error: Parser}"
          - "chat template parsing error"
          - "the supplied chat template is not supported"
          - "Expected {block keyword|value expression|closing block tag|closing expression tag} at row"
          - "Template error: {syntax error|unknown method|unknown filter|unknown test|unknown function}"
          - "chat template: {syntax error|unknown method|unknown filter|unknown test|unknown function|invalid operation: tried to use}"
          - "Unable to generate parser for this template"
          - "template: :#: {function * not defined|unexpected}"
          - "Unknown {statement|filter|method|test|ArrayValue filter}{:| type:}...at row #"
          - "Value is not callable: null at row"
          - "{Invalid|Failed to compile|Failed to load|could not parse} {chat|Jinja} template:"
          - "jinja2.exceptions.*: No {filter|test} named"
          - "Unknown (built-in) {filter|test|function}"
          - "{lexer|parser}: {unexpected|Unexpected|Expected|unknown|Unknown}...template"
          - "{Unexpected|Unterminated} {end of template|endif|endfor|elif|block}...at row"
          - "Unexpected end of template"
          - "Chat templates cannot store underscore-prefixed"
          - "Jinja template failed the sanity test"
          - "{chat template|Jinja template} {is invalid|is malformed|has a syntax error|failed to compile|failed to parse}"
          - "Error parsing Jinja template"
          - "Cannot apply filter * to type"
          - "Expected iterable type in for loop"
        # TGI calls it a syntax error when a valid template refuses the messages.
        unless: ["roles must alternate", "System {message|role}", "roles are supported", "No user query"]
        unless_near: ["django", "ansible", "flask/templating", "airflow", "Jinja Exception:", "sphinx", "mkdocs"]
        certain: true
        doubted_by: ["is not supported", "Unable to generate"]
      - text: "UndefinedError: * is undefined"
        near: ["chat_template", "chat template", "{strftime_now|raise_exception|bos_token|eos_token} is undefined"]
        weight: 60
      - text: ["SecurityError: access to attribute", "TemplateNotFound:", "no loader for this environment specified"]
        near: ["chat_template", "chat template"]
        weight: 60
