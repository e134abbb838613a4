#include "options.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <map>
#include <regex>

namespace fs = std::filesystem;

const char* const usage = R"(Usage: bpu-vision --image FILE [--prompt TEXT] [OPTION]...
Answers a question about a picture with Qwen2.5-VL, whose encoder runs on the BPU.

  --image FILE         a JPEG, PNG or BMP picture
  --prompt TEXT        the question (default: Describe this picture.)
  --system TEXT        the system message (default: You are a helpful assistant.)
  --model PATH         the GGUF language model, or a folder with one (default: /model)
  --encoder PATH       the .hbm encoder, or a folder with one (default: the model's folder)
  --size WxH           the picture size, if it is neither square nor in the encoder's name
  --max-tokens N       the longest answer (default: 256)
  --threads N          CPU threads (default: one for each core)
  --token-ids          print the answer's token ids, not its text
  --verbose            show llama.cpp's log, and the encoder's tensors
  --help, --version

To test each half alone:
  --dump-input FILE    save the encoder's input as .npy
  --dump-output FILE   save the encoder's output as .npy
  --encode-only        stop there; needs no language model
  --embeddings FILE    take such an output in place of --image; needs no BPU

Examples:
  bpu-vision --model ~/qwen --image cat.jpg --prompt "What is this?"
  bpu-vision --encoder vision.hbm --image cat.jpg --encode-only --dump-output out.npy
  bpu-vision --model qwen.gguf --embeddings out.npy
)";

namespace {

Error misuse(const std::string& cause) {
    return Error(Status::bad_input, cause, "See bpu-vision --help.");
}

int count(const std::string& flag, const std::string& value, int most) {
    int number = 0;
    const char* end = value.data() + value.size();
    if (std::from_chars(value.data(), end, number).ptr != end || number < 1 || number > most)
        throw misuse(text(flag, " takes a number from 1 to ", most));
    return number;
}

// Checks only the bytes' framing, which text in GBK soon breaks.
void require_utf8(const std::string& flag, const std::string& value) {
    int owed = 0;
    for (const uint8_t byte : value + ' ') {
        const bool continues = byte >> 6 == 2;
        if (continues != (owed > 0) || byte == 0xc0 || byte == 0xc1 || byte > 0xf4)
            throw Error(Status::bad_input, flag + " is not UTF-8", "Set your terminal to UTF-8.");
        owed = continues ? owed - 1 : (byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0);
    }
}

std::string model_file(const std::string& flag, const std::string& path, const std::string& suffix) {
    const std::string remedy = text("Name the ", suffix, " file with ", flag, '.');
    if (access(path.c_str(), R_OK) != 0)
        throw Error(Status::bad_input, text("cannot read ", path, ": ", std::strerror(errno)), remedy);
    if (!fs::is_directory(path)) return path;
    std::vector<std::string> found;
    for (const auto& entry : fs::directory_iterator(path)) {
        // An mmproj file is llama.cpp's own vision encoder, and often lies beside the model.
        const std::string name = entry.path().filename();
        if (entry.path().extension() == suffix && name[0] != '.' && name.find("mmproj") == name.npos)
            found.push_back(entry.path());
    }
    if (found.size() != 1)
        throw Error(Status::bad_input, text(path, " holds ", found.size(), ' ', suffix, " files"), remedy);
    return model_file(flag, found[0], suffix);
}

// A compiled encoder has no record of its picture's sides, so they are in its name: vision-WxH.hbm.
Grid grid_of_encoder(const std::string& encoder, Grid given) {
    const std::string name = fs::path(encoder).filename();
    std::smatch found;
    if (!std::regex_match(name, found, std::regex(R"(vision-([0-9]+x[0-9]+)\.hbm)"))) return given;
    const Grid named = parse_size(found[1]);
    if (given.tokens() && (given.columns != named.columns || given.rows != named.rows))
        throw Error(Status::bad_input, text(name, " is for ", found.str(1), ", and --size differs"),
                    "Remove --size.");
    return named;
}

}  // namespace

Options parse_options(int argc, char** argv) {
    Options options;
    options.model = "/model";
    std::string size, max_tokens, threads;
    const std::map<std::string, std::string*> values = {
        {"--image", &options.image},           {"--embeddings", &options.embeddings},
        {"--model", &options.model},           {"--encoder", &options.encoder},
        {"--dump-input", &options.dump_input}, {"--dump-output", &options.dump_output},
        {"--prompt", &options.question.prompt}, {"--system", &options.question.system},
        {"--size", &size}, {"--max-tokens", &max_tokens}, {"--threads", &threads}};
    const std::map<std::string, bool*> switches = {
        {"--encode-only", &options.encode_only}, {"--token-ids", &options.token_ids},
        {"--verbose", &options.verbose},         {"--version", &options.version},
        {"--help", &options.help},               {"-h", &options.help}};
    for (int i = 1; i < argc; ++i) {
        const std::string word = argv[i], flag = word.substr(0, word.find('='));
        if (switches.count(word)) *switches.at(word) = true;
        else if (!values.count(flag)) throw misuse("unknown argument " + word);
        else if (flag != word) *values.at(flag) = word.substr(flag.size() + 1);
        else if (i + 1 < argc) *values.at(flag) = argv[++i];
        else throw misuse(flag + " needs a value");
    }
    if (options.help || options.version) return options;

    if (options.image.empty() == options.embeddings.empty())
        throw misuse("give either --image or --embeddings");
    if (options.image.empty() &&
        (options.encode_only || !(options.encoder + options.dump_input + options.dump_output).empty()))
        throw misuse("--embeddings takes the encoder's place, so the encoder's flags do not go with it");
    require_utf8("--prompt", options.question.prompt);
    require_utf8("--system", options.question.system);
    if (!size.empty()) options.grid = parse_size(size);
    if (!max_tokens.empty()) options.question.max_tokens = count("--max-tokens", max_tokens, 1 << 20);
    if (!threads.empty()) options.question.threads = count("--threads", threads, 256);

    if (options.encoder.empty()) {
        std::error_code unreadable;
        const bool is_file = fs::is_regular_file(options.model, unreadable);
        options.encoder = is_file ? fs::absolute(options.model).parent_path().string() : options.model;
    }
    if (!options.encode_only) options.model = model_file("--model", options.model, ".gguf");
    if (!options.image.empty()) {
        options.encoder = model_file("--encoder", options.encoder, ".hbm");
        options.grid = grid_of_encoder(options.encoder, options.grid);
    }
    return options;
}
