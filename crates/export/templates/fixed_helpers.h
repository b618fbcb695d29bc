{#- Conversions to and from the integer header's units. -#}
/* Input i for the value digits / 10^decimals, without floating point: 21.5 is (215, 1). */
static inline int32_t net_from_decimal(int i, int64_t digits, int decimals)
{
    {{ self.format_decimal_tables()|indent(4) }}
    const int unit_decimals = NET_READ(int16_t, net_decimals[i]);
    for (; decimals > unit_decimals && digits != 0; decimals--) {
        const int remainder = decimals > unit_decimals + 1 ? 0 : (int)(digits % 10);
        digits = digits / 10 + remainder / 5;
    }
    for (; decimals < unit_decimals && digits < INT64_MAX / 20 && digits > INT64_MIN / 20; decimals++) {
        digits *= 10;
    }
    digits = digits > INT64_MAX / 2 ? INT64_MAX / 2 : digits < INT64_MIN / 2 ? INT64_MIN / 2 : digits;
    digits -= NET_READ_WIDE(int64_t, net_offsets[i]);
    return digits > INT32_MAX ? INT32_MAX : digits < -INT32_MAX ? -INT32_MAX : (int32_t)digits;
}
{%- if !context.ranges.is_empty() %}

static inline int net_in_range_fixed(const int32_t inputs[{{ context.feature_count }}])
{
    {{ self.format_limits()|indent(4) }}
    {{ context.format_missing_flags()|indent(4) }}
    int i;
    for (i = 0; i < {{ context.feature_count }}; i++) {
        if (inputs[i] == NET_GAP) {
            if (!NET_READ(uint8_t, net_allows_missing[i])) return 0;
        } else if (inputs[i] < NET_READ(int32_t, net_limits[i][0]) || inputs[i] > NET_READ(int32_t, net_limits[i][1])) {
            return 0;
        }
    }
    return 1;
}
{%- endif %}
{% if plan.takes_f64() || plan.layout.outputs_need_f64 %}
/* The rest needs 64-bit doubles. */
#if !defined(NET_NO_FLOAT) && !(defined(__SIZEOF_DOUBLE__) && __SIZEOF_DOUBLE__ < 8)
{%- else %}
#ifndef NET_NO_FLOAT
{%- endif %}
{% include "float_input.h" %}

/* Input i for a value in the table's own units. */
static inline int32_t net_to_fixed(int i, {{ context.input_type }} value)
{
    {{ self.format_input_units()|indent(4) }}
    const {{ context.input_type }} scaled = (value - {{ context.read_input("net_input_units[i][0]") }}) * {{ context.read_input("net_input_units[i][1]") }};
    const {{ context.input_type }} limit = 2147483647.0{% if !plan.takes_f64() %}f{% endif %};
    int32_t truncated;
    if (net_is_missing(value)) return NET_GAP;
{%- for (source, sentinel) in plan.sentinels %}
{%- let literal = self::format_real(sentinel.clone(), plan.takes_f64()) %}
    /* Scaling in floating point may round the sentinel to another integer than its own. */
    if (i == {{ context.inputs[source.clone()].constant }} && value <= {{ literal }} && value >= {{ literal }}) return NET_GAP;
{%- endfor %}
    if (scaled >= limit || scaled <= -limit) return scaled < 0 ? -INT32_MAX : INT32_MAX;
    truncated = (int32_t)scaled;
    return truncated + (int32_t)((scaled - ({{ context.input_type }})truncated) * 2);
}

/* Output i as a probability, or in the target's own units. */
static inline {{ context.output_type }} net_from_fixed(int i, int32_t value)
{
    {{ self.format_output_units()|indent(4) }}
    return ({{ context.output_type }})value / {{ context.read_output("net_output_units[i][1]") }} + {{ context.read_output("net_output_units[i][0]") }};
}

/* The same calls as in a header with floats. */
{%- if context.stream.is_some() %}
static inline int net_push(net_state *state, const {{ context.input_type }} sample[NET_INPUTS], {{ context.output_type }} outputs[NET_OUTPUTS])
{
    int32_t fixed_sample[NET_INPUTS], fixed_outputs[NET_OUTPUTS];
    int i;
    for (i = 0; i < NET_INPUTS; i++) fixed_sample[i] = net_to_fixed(i, sample[i]);
    if (!net_push_fixed(state, fixed_sample, fixed_outputs)) return 0;
    for (i = 0; i < NET_OUTPUTS; i++) outputs[i] = net_from_fixed(i, fixed_outputs[i]);
    return 1;
}
{%- else %}
static inline void net_predict(const {{ context.input_type }} inputs[NET_INPUTS], {{ context.output_type }} outputs[NET_OUTPUTS])
{
    int32_t fixed_inputs[NET_INPUTS], fixed_outputs[NET_OUTPUTS];
    int i;
    for (i = 0; i < NET_INPUTS; i++) fixed_inputs[i] = net_to_fixed(i, inputs[i]);
    net_predict_fixed(fixed_inputs, fixed_outputs);
    for (i = 0; i < NET_OUTPUTS; i++) outputs[i] = net_from_fixed(i, fixed_outputs[i]);
}
{%- if plan.is_classifier() %}

static inline int net_classify(const {{ context.input_type }} inputs[NET_INPUTS])
{
    int32_t fixed_inputs[NET_INPUTS];
    int i;
    for (i = 0; i < NET_INPUTS; i++) fixed_inputs[i] = net_to_fixed(i, inputs[i]);
    return net_classify_fixed(fixed_inputs);
}
{%- endif %}
{%- endif %}
#endif
