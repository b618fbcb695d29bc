{%- let first_rotation = plan.statistics.len() - counts.rotations -%}
{%- let extreme_count = counts.minima + counts.maxima -%}
typedef {% if is_fixed %}int32_t{% else %}float{% endif %} net_delta;
typedef {% if is_fixed %}int64_t{% else %}float{% endif %} net_product;

/* The running sums of one input. They are of its differences from origin, the window's first sample. */
typedef struct {
    net_sample origin, last;
    net_delta sum, variation{% if extreme_count > 0 %}, minimum, maximum{% endif %};
    net_product squares;
} net_channel;

typedef struct {
    net_channel channels[NET_INPUTS];
{%- if counts.rotations > 0 %}
    net_product areas[{{ counts.rotations }}];
{%- endif %}
    uint16_t count;
} net_state;

static inline void net_reset(net_state *state)
{
    int i;
    for (i = 0; i < NET_INPUTS; i++) state->channels[i].last = net_get_missing();
    state->count = 0;
}
{%- if counts.deviations + counts.rotations > 0 %}

/* The standard deviation, times the window's length. */
NET_SHARED net_delta net_compute_deviation(const net_channel *channel)
{
    const net_product square = channel->squares * NET_WINDOW - (net_product)channel->sum * channel->sum;
{%- if is_fixed %}
    int32_t root = 0, bit;
    for (bit = INT32_C(1) << 29; bit; bit >>= 1) {
        if ((net_product)(root + bit) * (root + bit) <= square) root += bit;
    }
    return root;
{%- else %}
    /* Halving the exponent gives the root within 4%, which Newton's method refines. */
    union { float value; int32_t bits; } root;
    int i;
    root.value = square;
    if (root.bits < 0x800000) return 0.0f;
    root.bits = root.bits / 2 + 0x1fbd1df5;
    for (i = 0; i < 3; i++) root.value = 0.5f * (root.value + square / root.value);
    return root.value;
{%- endif %}
}
{%- endif %}
{%- if counts.rotations > 0 %}

static inline net_delta net_compute_rotation(net_product area, const net_channel *x, const net_channel *y)
{
    const net_product scale = (net_product)net_compute_deviation(x) * net_compute_deviation(y);
{%- if is_fixed %}
    /* The quotient is under 4, and gets {{ ROTATION_BITS }} fraction bits. */
    uint64_t remainder = (uint64_t)(area < 0 ? -area : area) * NET_WINDOW;
    int32_t quotient = 0;
    int i;
    for (i = 0; i < {{ ROTATION_BITS + 2 }} && scale; i++) {
        remainder *= 2;
        quotient *= 2;
        if (remainder >= 4 * (uint64_t)scale) {
            remainder -= 4 * (uint64_t)scale;
            quotient++;
        }
    }
    return area < 0 ? -quotient : quotient;
{%- else %}
    return scale > 0.0f ? area * NET_WINDOW / scale : 0.0f;
{%- endif %}
}
{%- endif %}

/* Takes the next sample, and returns 1 if it has written the network's features. */
NET_SHARED int net_update{{ suffix }}(net_state *state, const net_sample sample[NET_INPUTS], net_sample features[NET_FEATURES])
{
    net_delta previous_deltas[NET_INPUTS], deltas[NET_INPUTS];
    int i;
    for (i = 0; i < NET_INPUTS; i++) {
        net_channel *const channel = &state->channels[i];
        net_sample previous = channel->last;
        channel->last = net_fill_missing(sample[i], previous);
        if (state->count == 0) {
            previous = channel->origin = channel->last;
            channel->sum = channel->variation = {% if extreme_count > 0 %}channel->minimum = channel->maximum = {% endif %}0;
            channel->squares = 0;
        }
{%- if is_fixed %}
        previous_deltas[i] = channel->origin == NET_GAP ? 0 : previous - channel->origin;
        deltas[i] = channel->origin == NET_GAP ? 0 : channel->last - channel->origin;
{%- else %}
        previous_deltas[i] = (net_delta)(previous - channel->origin);
        deltas[i] = (net_delta)(channel->last - channel->origin);
{%- endif %}
        channel->sum += deltas[i];
        channel->squares += (net_product)deltas[i] * deltas[i];
        channel->variation += deltas[i] < previous_deltas[i] ? previous_deltas[i] - deltas[i] : deltas[i] - previous_deltas[i];
{%- if extreme_count > 0 %}
        if (deltas[i] < channel->minimum) channel->minimum = deltas[i];
        if (deltas[i] > channel->maximum) channel->maximum = deltas[i];
{%- endif %}
    }
{%- if counts.rotations > 0 %}
{%- let first = "i + {}"|format(first_rotation) %}
    for (i = 0; i < {{ counts.rotations }}; i++) {
        const int x = {{ self.read("firsts", first) }}, y = {{ self.read("seconds", "i") }};
        if (state->count == 0) state->areas[i] = 0;
        state->areas[i] += (net_product)previous_deltas[x] * deltas[y] - (net_product)deltas[x] * previous_deltas[y];
    }
{%- endif %}
    if (++state->count < NET_WINDOW) return 0;
    state->count = 0;
    for (i = 0; i < NET_FEATURES; i++) {
        const net_channel *const channel = &state->channels[{{ self.read("firsts", "i") }}];
{%- if counts.samples == plan.statistics.len() %}
        features[i] = channel->last;
{%- else %}
        {% if counts.samples > 0 %}if (i < {{ counts.samples }}) features[i] = channel->last;
        else {% endif %}if ({{ self.format_missing_test("channel->origin") }}) features[i] = channel->origin;
{%- endif %}
{%- if counts.means > 0 %}
        {{ self.format_branch(counts.deviations + counts.variations + extreme_count + counts.rotations) }} features[i] = {% if is_fixed %}channel->origin * NET_WINDOW + channel->sum{% else %}channel->origin + (net_sample)(channel->sum * (1.0f / NET_WINDOW)){% endif %};
{%- endif %}
{%- if counts.deviations > 0 %}
        {{ self.format_branch(counts.variations + extreme_count + counts.rotations) }} features[i] = {% if is_fixed %}net_compute_deviation(channel){% else %}(net_sample)(net_compute_deviation(channel) * (1.0f / NET_WINDOW)){% endif %};
{%- endif %}
{%- if counts.variations > 0 %}
        {{ self.format_branch(extreme_count + counts.rotations) }} features[i] = {% if is_fixed %}channel->variation{% else %}(net_sample)(channel->variation * (1.0f / (NET_WINDOW - 1))){% endif %};
{%- endif %}
{%- if counts.minima > 0 %}
        {{ self.format_branch(counts.maxima + counts.rotations) }} features[i] = channel->origin + (net_sample)channel->minimum;
{%- endif %}
{%- if counts.maxima > 0 %}
        {{ self.format_branch(counts.rotations.clone()) }} features[i] = channel->origin + (net_sample)channel->maximum;
{%- endif %}
{%- if counts.rotations > 0 %}
{%- let pair = "i - {}"|format(first_rotation) %}
        else {
            const net_channel *const other = &state->channels[{{ self.read("seconds", pair) }}];
            if ({{ self.format_missing_test("other->origin") }}) features[i] = other->origin;
            else features[i] = (net_sample)net_compute_rotation(state->areas[{{ pair }}], channel, other);
        }
{%- endif %}
    }
    return 1;
}