// Pitched textures with clamped texel coordinates, which is all that the passes use.
#include "host.h"

#include <cstdlib>

namespace {

enum { UINT8 = 1, UINT16 = 2, UINT32 = 3, FLOAT = 0x20 };

struct Resource {
    int type;
    const unsigned char* data;
    int format;
    unsigned channels;
    size_t width, height, pitch;
};

struct Settings {
    int address_modes[3];
    int linear;
};

struct Texture {
    Resource resource;
    bool linear;

    unsigned sample(long x, long y, unsigned channel) const {
        const unsigned char* row = resource.data + std::clamp<long>(y, 0, resource.height - 1) * resource.pitch;
        size_t index = std::clamp<long>(x, 0, resource.width - 1) * resource.channels + channel;
        return resource.format == UINT8 ? row[index] : resource.format == UINT16 ? ((const unsigned short*)row)[index] : ((const unsigned*)row)[index];
    }
};

float blend_floats(int a, int b, const int weights[4], const unsigned samples[4]) {
    double texels[4] = {}, largest = 0, sum = 0, special = 0, zero = -0.0;
    for (int corner = 0; corner < 4; corner++) {
        if ((corner % 2 && !a) || (corner / 2 && !b)) continue;
        float texel = __uint_as_float(samples[corner]);
        if (!std::isfinite(texel)) special += texel;
        if (weights[corner] && std::isnormal(texel)) texels[corner] = texel;
        zero += std::isnormal(texel) ? 0 : copysign(0, texel);
        largest = fmax(largest, fabs(texels[corner]));
    }
    if (special != 0) return special;
    int exponent;
    frexp(largest, &exponent);
    for (int corner = 0; corner < 4; corner++) sum += weights[corner] * trunc(ldexp(texels[corner], 28 - exponent));
    double rounded = round(ldexp(frexp(ldexp(sum, exponent - 36), &exponent), 24));
    rounded = ldexp(rounded, exponent - 24);
    return sum == 0 ? zero : fabs(rounded) < 0x1p-126 ? copysign(0, sum) : rounded;
}

}  // namespace

uint4 fetch_texture(unsigned long long handle, float x, float y) {
    static const bool rounds_down = getenv("MOCK_CUDA_OTHER_FILTER");
    const Texture& texture = *(const Texture*)handle;
    unsigned result[4] = {};
    for (unsigned channel = 0; channel < texture.resource.channels; channel++) {
        if (!texture.linear) {
            result[channel] = texture.sample(floorf(x), floorf(y), channel);
            continue;
        }
        long fine_x = floor((x - 0.5) * 256 + 0.5), fine_y = floor((y - 0.5) * 256 + 0.5);
        int a = fine_x & 255, b = fine_y & 255, both = (a * b + (rounds_down ? 0 : 128)) >> 8;
        int weights[4] = {256 - a - b + both, a - both, b - both, both};
        unsigned samples[4], sum = 128;
        for (int corner = 0; corner < 4; corner++) {
            samples[corner] = texture.sample((fine_x >> 8) + corner % 2, (fine_y >> 8) + corner / 2, channel);
            sum += weights[corner] * samples[corner] * (texture.resource.format == UINT8 ? 257 : 1);
        }
        result[channel] = __float_as_uint(texture.resource.format == FLOAT ? blend_floats(a, b, weights, samples) : float(sum >> 8) / 65535);
    }
    return {result[0], result[1], result[2], result[3]};
}

// Null if the driver's documentation says that it refuses the description.
void* create_texture(const void* description, const void* settings) {
    const Resource& resource = *(const Resource*)description;
    size_t texel_bytes = resource.channels * (resource.format == UINT8 ? 1 : resource.format == UINT16 ? 2 : 4);
    bool valid = resource.type == 3 && size_t(resource.data) % 512 == 0 && resource.pitch % 32 == 0 && resource.channels != 3 &&
                 resource.width * texel_bytes <= resource.pitch && resource.width - 1 < 131072 && resource.height - 1 < 65000;
    return valid ? new Texture{resource, ((const Settings*)settings)->linear != 0} : nullptr;
}

void destroy_texture(void* texture) { delete (Texture*)texture; }
