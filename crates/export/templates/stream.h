{#- The stream crate's statistic.rs and channels.rs have the same formulas. Change both together. -#}
{%- let suffix = self.get_suffix() -%}
{%- let counts = plan.count_kinds() -%}
typedef {{ sample_type }} net_sample;
{% for table in tables %}
{{ self::format_table(table) }}
{%- endfor %}

static inline net_sample net_get_missing(void)
{
{%- if is_fixed %}
    return NET_GAP;
{%- else %}
    union { {{ sample_type }} value; uint{% if sample_type == "double" %}64{% else %}32{% endif %}_t bits; } number;
    number.bits = UINT{% if sample_type == "double" %}64{% else %}32{% endif %}_MAX;
    return number.value;
{%- endif %}
}

/* The sample, or the last one if it is missing. */
static inline net_sample net_fill_missing(net_sample sample, net_sample last)
{
{%- if is_fixed %}
{%- let limit = plan.get_max_sample() %}
    return sample == NET_GAP ? last : sample < -{{ limit }} ? -{{ limit }} : sample > {{ limit }} ? {{ limit }} : sample;
{%- else %}
    return net_is_missing(sample) ? last : sample;
{%- endif %}
}

{% if plan.is_window() %}{% include "window.h" %}{% else %}{% include "history.h" %}{% endif %}

/* Takes the next sample, and returns 1 if it has written new outputs. */
static inline int net_push{{ suffix }}(net_state *state, const net_sample sample[NET_INPUTS], {{ output_type }} outputs[NET_OUTPUTS])
{
    net_sample features[NET_FEATURES];
    if (!net_update{{ suffix }}(state, sample, features)) return 0;
    net_predict{{ suffix }}(features, outputs);
{%- for (index, minimum) in self.list_bases() %}
{%- let output = "outputs[{}]"|format(loop.index0) %}
{%- if is_fixed %}
{%- let limit = plan.get_max_sample() %}
    {{ output }} = (int32_t)net_clamp({{ output }}, -{{ limit }}, {{ limit }});
{%- endif %}
    {{ output }} += ({{ output_type }})state->history[{{ index }}];
{%- if let Some(minimum) = minimum %}
    if ({{ output }} < {{ minimum }}) {{ output }} = {{ minimum }};
{%- endif %}
{%- endfor %}
    return 1;
}
