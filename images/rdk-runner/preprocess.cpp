#include "preprocess.h"

#include <algorithm>
#include <cmath>

namespace {

constexpr int patch_side = 14, token_side = 28, frames = 2, channels = 3, patches_per_token = 4;
constexpr int patch_area = patch_side * patch_side, channel_values = frames * patch_area;
constexpr int max_tokens = 16384;  // the most that Qwen2.5-VL was trained with
constexpr float clip_mean[] = {0.48145466f, 0.4578275f, 0.40821073f};
constexpr float clip_deviation[] = {0.26862954f, 0.26130258f, 0.27577711f};

// Weights in fixed point give the same bytes on every CPU, and the same as Pillow's.
constexpr int weight_bits = 22;

double cubic(double x) {
    x = std::abs(x);
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

struct Taps {
    int first;
    std::vector<int64_t> weights;
};

Taps taps_for(int index, int from, int to) {
    const double scale = double(from) / to, stretch = std::max(scale, 1.0);
    const double centre = (index + 0.5) * scale;
    const int first = std::max(int(centre - 2 * stretch + 0.5), 0);
    const int end = std::min(int(centre + 2 * stretch + 0.5), from);
    const auto weight = [&](int i) { return cubic((i - centre + 0.5) / stretch); };
    double sum = 0;
    for (int i = first; i < end; ++i) sum += weight(i);
    Taps taps{first, {}};
    for (int i = first; i < end; ++i)
        taps.weights.push_back(std::llround(weight(i) / sum * (1 << weight_bits)));
    return taps;
}

// Resizes each row and writes it as a column, so that a second call does the other direction.
Picture resize_and_transpose(const Picture& in, int width) {
    Picture out{in.height, width, std::vector<uint8_t>(size_t(width) * in.height * channels)};
    uint8_t* next = out.rgb.data();
    for (int x = 0; x < width; ++x) {
        const Taps taps = taps_for(x, in.width, width);
        for (int y = 0; y < in.height; ++y) {
            const uint8_t* pixel = &in.rgb[(size_t(y) * in.width + taps.first) * channels];
            for (int c = 0; c < channels; ++c) {
                int64_t sum = 1 << (weight_bits - 1);
                for (size_t i = 0; i < taps.weights.size(); ++i)
                    sum += taps.weights[i] * pixel[i * channels + c];
                *next++ = uint8_t(std::clamp<int64_t>(sum >> weight_bits, 0, 255));
            }
        }
    }
    return out;
}

}  // namespace

Grid parse_size(const std::string& size) {
    std::istringstream in(size);
    int width = 0, height = 0;
    char times = 0;
    in >> width >> times >> height;
    const Grid grid{width / token_side, height / token_side};
    if (in.fail() || !in.eof() || times != 'x' || width % token_side || height % token_side ||
        grid.columns < 1 || grid.rows < 1 || int64_t{grid.columns} * grid.rows > max_tokens)
        throw Error(Status::bad_input, text("--size ", size, " is not a valid picture size"),
                    "Give WIDTHxHEIGHT in pixels, each a multiple of 28, such as 448x448.");
    return grid;
}

Grid grid_for(int64_t tokens, Grid wanted) {
    const int side = int(std::lround(std::sqrt(tokens)));
    const Grid grid = wanted.tokens() ? wanted : Grid{side, side};
    if (grid.tokens() == tokens) return grid;
    throw Error(Status::bad_input,
                wanted.tokens()
                    ? text("--size gives ", wanted.tokens(), " image tokens, and the encoder has ", tokens)
                    : text("the encoder's ", tokens, " image tokens make no square picture"),
                "Pass the size that the encoder was exported for, as --size WIDTHxHEIGHT.");
}

int64_t tokens_of_input(const Shape& input) {
    const int64_t patches = input.size() >= 2 ? input[input.size() - 2] : 0;
    const bool known = input == Shape{1, channels, patches, channel_values} ||
                       input == Shape{patches, channels * channel_values} ||
                       input == Shape{1, patches, channels * channel_values};
    if (known && patches > 0 && patches % patches_per_token == 0 &&
        patches <= max_tokens * patches_per_token)
        return patches / patches_per_token;
    throw Error(Status::bad_input,
                text("the encoder's input ", input, " is not Qwen2.5-VL's patches"),
                "Export it with the input [1, 3, patches, 392] or [patches, 1176]. "
                "A picture of 448 x 448 has 1024 patches.");
}

Picture resized(const Picture& picture, int width, int height) {
    return resize_and_transpose(resize_and_transpose(picture, width), height);
}

Array encoder_input(const Picture& picture, Grid grid, const Shape& input) {
    const Picture fitted = resized(picture, grid.columns * token_side, grid.rows * token_side);
    const size_t patches = size_t(grid.tokens()) * patches_per_token;
    const bool channel_first = input.back() == channel_values;
    Array array{input, std::vector<float>(patches * channels * channel_values)};
    const uint8_t* next = fitted.rgb.data();
    for (int y = 0; y < fitted.height; ++y) {
        for (int x = 0; x < fitted.width; ++x) {
            const size_t token = y / token_side * grid.columns + x / token_side;
            const size_t patch = token * patches_per_token + y / patch_side % 2 * 2 + x / patch_side % 2;
            const size_t within = y % patch_side * patch_side + x % patch_side;
            for (int c = 0; c < channels; ++c) {
                const size_t row = channel_first ? c * patches + patch : patch * channels + c;
                const float value = (*next++ / 255.0f - clip_mean[c]) / clip_deviation[c];
                // A still picture is a video of two equal frames.
                for (int frame = 0; frame < frames; ++frame)
                    array.values[row * channel_values + frame * patch_area + within] = value;
            }
        }
    }
    return array;
}
