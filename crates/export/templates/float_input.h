{% if plan.takes_f64() || plan.layout.outputs_need_f64 -%}
/* This fails to compile where a double, or a double's literal, is no wider than a float. */
typedef char net_needs_64_bit_doubles[sizeof(double) == 8 && sizeof(0.1) == 8 ? 1 : -1];

{% endif -%}
/* NaN or infinite. It reads the bits, so that -ffast-math cannot remove the test. */
static inline int net_is_missing({{ context.input_type }} value)
{
{%- if plan.takes_f64() %}
    union { double value; uint64_t bits; } number;
    number.value = value;
    return (number.bits >> 52 & 0x7ff) == 0x7ff;
{%- else %}
    union { float value; uint32_t bits; } number;
    number.value = value;
    return (number.bits >> 23 & 0xff) == 0xff;
{%- endif %}
}
{%- if !context.ranges.is_empty() %}

static inline int net_in_range(const {{ context.input_type }} inputs[{{ context.feature_count }}])
{
    {{ context.format_limits()|indent(4) }}
    {{ context.format_missing_flags()|indent(4) }}
    int i;
    for (i = 0; i < {{ context.feature_count }}; i++) {
        if (net_is_missing(inputs[i])) {
            if (!NET_READ(uint8_t, net_allows_missing[i])) return 0;
        } else if (inputs[i] < {{ context.read_input("net_limits[i][0]") }} || inputs[i] > {{ context.read_input("net_limits[i][1]") }}) {
            return 0;
        }
    }
    return 1;
}
{%- endif %}
