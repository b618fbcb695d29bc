{% extends "header.h" %}

{%- block usage %}
{%- if context.stream.is_some() %}
 *     net_state state;
 *     {{ context.input_type }} sample[NET_INPUTS];
 *     {{ context.output_type }} outputs[NET_OUTPUTS];
 *     net_reset(&state);
 *     sample[{{ context.inputs[0].constant }}] = ...;
 *     if (net_push(&state, sample, outputs)) ...;
{%- else %}
 *     {{ context.input_type }} inputs[NET_INPUTS];
 *     {{ context.output_type }} outputs[NET_OUTPUTS];
 *     inputs[{{ context.inputs[0].constant }}] = ...;
 *     net_predict(inputs, outputs);
{%- endif %}
 *
 * The inputs are in the table's own units, with NaN for a missing value. The outputs are clamped
 * {{ FLOAT_BOUND }} of the model's, in probabilities or in deviations of a target.
{%- if plan.takes_f64() %}
 * The inputs are doubles, because a float has too few digits for those that are marked below.
{%- endif %}
{%- if plan.layout.outputs_need_f64 %}
 * The outputs are doubles, because a float has too few digits for a target.
{%- endif %}
{%- endblock %}

{%- block code %}
{%- for table in tables %}
{{ table }}
{% endfor %}
{% include "float_input.h" %}

NET_SHARED float net_clamp(float x, float low, float high)
{
    return x < low ? low : x > high ? high : x;
}
{%- if plan.has_tanh() || plan.output_kind != OutputKind::Values %}

/* exp(x) - 1: a short series for x / 1024, whose argument is then doubled ten times. */
NET_SHARED float net_expm1(float x)
{
    int i;
    x = net_clamp(x, -40.0f, 40.0f) * (1.0f / 1024.0f);
    x *= 1.0f + x * (0.5f + x * (1.0f / 6.0f));
    for (i = 0; i < 10; i++) x *= x + 2.0f;
    return x;
}
{%- endif %}
{%- if plan.has_logarithms() %}

/* ln(x) for a positive normal x: its exponent, and a series for a mantissa within a factor of sqrt(2) of 1. */
NET_SHARED float net_log(float x)
{
    union { float value; uint32_t bits; } number;
    int32_t exponent;
    float square;
    number.value = x;
    exponent = (int32_t)((number.bits + 0x4afb0d) >> 23) - 127;
    number.bits -= (uint32_t)exponent << 23;
    x = (number.value - 1.0f) / (number.value + 1.0f);
    square = x * x;
    return (float)exponent * 0.6931472f + x * (2.0f + square * (2.0f / 3.0f + square * (0.4f + square * (2.0f / 7.0f))));
}
{%- endif %}

NET_SHARED float net_compute_term(const {{ context.input_type }} inputs[{{ context.feature_count }}], int i)
{
{%- let first_piece = plan.find_terms(Curve::Piece, Curve::Piece).start %}
    const int source = {% if plan.has_sources() %}(int){{ self.read_index("net_sources[i]") }}{% else %}i{% endif %};
    {{ context.input_type }} value = inputs[source];
    float z = 0.0f;
    int is_missing = net_is_missing(value);
{%- if !plan.sentinels.is_empty() %}
    int j;
    for (j = 0; j < {{ plan.sentinels.len() }}; j++) {
        const {{ context.input_type }} sentinel = {{ context.read_input("net_sentinels[j]") }};
        if ((int){{ self.read_index("net_sentinel_sources[j]") }} == source && value <= sentinel && value >= sentinel) is_missing = 1;
    }
{%- endif %}
{%- if plan.has_curve(Curve::Missing) %}
    if ({{ context.format_curve_test(Curve::Missing, Curve::Missing) }}) return is_missing ? 1.0f : 0.0f;
{%- endif %}
    if (is_missing) return z;
{%- if plan.has_curve(Curve::Category) %}
    if ({{ context.format_curve_test(Curve::Category, Curve::Missing) }}) return {% if plan.takes_f64() %}(float){% endif %}value - NET_READ_FLOAT(net_category_means[i - {{ plan.get_scaled_terms().len() }}]);
{%- endif %}
{%- if plan.has_logarithms() %}
    if ({{ context.format_logarithm_test() }}) {
        const float knee = NET_READ_FLOAT(net_knees[i - {{ plan.find_logarithms().start }}]), x = {% if plan.takes_f64() %}(float){% endif %}value;
        {% if plan.has_scattered_logarithms() %}if (knee > 0.0f) {% endif %}{
            z = net_log((x < 0.0f ? -x : x) + knee) - net_log(knee);
            value = {% if plan.takes_f64() %}(double){% endif %}(x < 0.0f ? -z : z);
        }
    }
{%- endif %}
{%- if !plan.get_scaled_terms().is_empty() %}
    z = {% if plan.takes_f64() %}(float)({% endif %}(value - {{ context.read_input("net_scaling[i][0]") }}) * {{ context.read_input("net_scaling[i][1]") }}{% if plan.takes_f64() %}){% endif %};
    z = net_clamp(z, -{{ "{:e}"|format(Basis::MAX_Z) }}f, {{ "{:e}"|format(Basis::MAX_Z) }}f);
{%- endif %}
{%- if plan.has_curve(Curve::Piece) %}
    if ({{ context.format_curve_test(Curve::Piece, Curve::Missing) }}) {
{%- if plan.takes_f64() %}
        /* z is the column's, rounded as the model rounds it. */
        const float *piece = net_pieces[i - {{ first_piece }}];
        z = net_clamp(z, NET_READ_FLOAT(piece[0]), NET_READ_FLOAT(piece[1]));
        return (z - NET_READ_FLOAT(piece[2])) / (NET_READ_FLOAT(piece[1]) - NET_READ_FLOAT(piece[0]));
{%- else %}
        const float start = NET_READ_FLOAT(net_piece_starts[i - {{ first_piece }}]);
        return net_clamp(z, start, start + 1.0f);
{%- endif %}
    }
{%- endif %}
{%- if plan.has_curve(Curve::Cycle) %}
    if ({{ context.format_curve_test(Curve::Cycle, Curve::Missing) }}) {
        /* A triangle wave. The clamp keeps the conversion to int32_t defined. */
        const float *cycle = net_cycles[i - {{ plan.find_terms(Curve::Cycle, Curve::Cycle).start }}];
{%- if plan.takes_f64() %}
        z = (float)((double)z * (double)NET_READ_FLOAT(cycle[0]) + (double)NET_READ_FLOAT(cycle[1]));
{%- else %}
        z = z * NET_READ_FLOAT(cycle[0]) + NET_READ_FLOAT(cycle[1]);
{%- endif %}
        z = net_clamp(z, -1e9f, 1e9f);
        z -= (float)(int32_t)z;
        z = (z < 0.0f ? -z : z) - 0.5f;
        return (z < 0.0f ? -z : z) - 0.25f;
    }
{%- endif %}
{%- if plan.has_curve(Curve::Clipped) %}
{%- let tail = "{:?}f"|format(Basis::TAIL) %}
    if ({{ context.format_clipping_test() }}) {
        /* An outlier is clipped smoothly. */
        const float clamped = net_clamp(z, -{{ tail }}, {{ tail }}), excess = z - clamped;
        return clamped + excess / (1.0f + (excess < 0.0f ? -excess : excess) / {{ tail }});
    }
{%- endif %}
    return z;
}
{%- let has_activation = plan.has_tanh() || plan.has_relu() %}

NET_SHARED void net_compute_layer(const float *weights, const float *inputs, int input_count, float *outputs, int neuron_count
{%- if has_activation %}, int is_hidden{% endif %})
{
    while (neuron_count-- > 0) {
        float sum = 0.0f;
        int i;
        for (i = 0; i < input_count; i++, weights++) sum += NET_READ_FLOAT(*weights) * inputs[i];
        sum += NET_READ_FLOAT(*weights);
        weights++;
{%- if plan.has_tanh() %}
        if (is_hidden) { /* tanh(sum / 2) */
            sum = net_expm1(sum);
            sum /= sum + 2.0f;
        }
{%- else if plan.has_relu() %}
        if (is_hidden && sum < 0.0f) sum = 0.0f;
{%- endif %}
        *outputs++ = sum;
    }
}

static inline void net_compute_sums(const {{ context.input_type }} inputs[{{ context.feature_count }}], float *sums)
{
{%- let last = plan.widths.len() - 1 %}
    float layer_0[NET_TERMS]{% for index in 1..last %}, layer_{{ index }}[{{ plan.widths[index] }}]{% endfor %};
    int i;
    for (i = 0; i < NET_TERMS; i++) layer_0[i] = net_compute_term(inputs, i);
{%- for index in 1..=last %}
    net_compute_layer(net_weights_{{ index }}, layer_{{ index - 1 }}, {{ plan.widths[index - 1] }},
{%- if loop.last %} sums{% else %} layer_{{ index }}{% endif %}, {{ plan.widths[index] }}
{%- if has_activation %}, {% if loop.last %}0{% else %}1{% endif %}{% endif %});
{%- endfor %}
}

static inline void net_predict(const {{ context.input_type }} inputs[{{ context.feature_count }}], {{ context.output_type }} outputs[NET_OUTPUTS])
{
{%- if plan.scales_outputs() %}
    float sums[NET_OUTPUTS];
{%- else if plan.has_normalised_outputs() %}
    float {% if plan.output_kind == OutputKind::Softmax %}maximum, {% endif %}total = 0.0f;
{%- endif %}
{%- if plan.scales_outputs() || plan.has_bounds() || plan.has_normalised_outputs() %}
    int i;
{%- endif %}
    net_compute_sums(inputs, {% if plan.scales_outputs() %}sums{% else %}outputs{% endif %});
{%- if plan.scales_outputs() || plan.has_bounds() %}
    for (i = 0; i < NET_OUTPUTS; i++) {
{%- if plan.output_kind == OutputKind::Links %}
        float power = net_expm1(sums[i] < 0.0f ? -sums[i] : sums[i]) + 1.0f;
        if (sums[i] < 0.0f) power = 1.0f / power;
{%- endif %}
{%- if plan.has_link(Link::Log) %}
        {{ self.format_link_guard(Link::Log) }}sums[i] = power;
{%- endif %}
{%- if plan.has_link(Link::Logit) %}
        {{ self.format_link_guard(Link::Logit) }}sums[i] = power / (power + 1.0f);
{%- endif %}
{%- if plan.scales_outputs() %}
        outputs[i] = {% if plan.layout.outputs_need_f64 %}(double){% endif %}sums[i] * {{ context.read_output("net_targets[i][0]") }} + {{ context.read_output("net_targets[i][1]") }};
{%- endif %}
{%- if plan.has_bounds() && plan.layout.outputs_need_f64 %}
        if (outputs[i] < {{ context.read_output("net_bounds[i][0]") }}) outputs[i] = {{ context.read_output("net_bounds[i][0]") }};
        if (outputs[i] > {{ context.read_output("net_bounds[i][1]") }}) outputs[i] = {{ context.read_output("net_bounds[i][1]") }};
{%- else if plan.has_bounds() %}
        outputs[i] = net_clamp(outputs[i], {{ context.read_output("net_bounds[i][0]") }}, {{ context.read_output("net_bounds[i][1]") }});
{%- endif %}
    }
{%- else if plan.output_kind == OutputKind::TwoClasses %}
    outputs[1] = 1.0f / (net_expm1(outputs[0]) + 2.0f);
    outputs[0] = 1.0f - outputs[1];
{%- else if plan.output_kind != OutputKind::Values %}
{%- if plan.output_kind == OutputKind::Softmax %}
    maximum = outputs[0];
    for (i = 1; i < NET_OUTPUTS; i++) maximum = outputs[i] > maximum ? outputs[i] : maximum;
    for (i = 0; i < NET_OUTPUTS; i++) total += outputs[i] = 1.0f / (net_expm1(maximum - outputs[i]) + 1.0f);
{%- else %}
    for (i = 0; i < NET_OUTPUTS; i++) total += outputs[i] = 1.0f / (net_expm1(-outputs[i]) + 2.0f);
{%- endif %}
    for (i = 0; i < NET_OUTPUTS; i++) outputs[i] /= total;
{%- endif %}
}
{%- if plan.is_classifier() %}

static inline int net_classify(const {{ context.input_type }} inputs[{{ context.feature_count }}])
{
{%- let costs = plan.compute_cost_terms() %}
{%- if plan.output_kind == OutputKind::TwoClasses %}
    float sum;
    net_compute_sums(inputs, &sum);
    return sum{% for cost in costs %} + {{ self::format_real(cost.clone(), false) }}{% endfor %} < 0.0f;
{%- else %}
{%- if !costs.is_empty() %}
    {{ self.format_costs()|indent(4) }}
{%- endif %}
    float scores[NET_OUTPUTS];
    int i, best = 0;
    net_{% if plan.output_kind == OutputKind::Softmax %}compute_sums{% else %}predict{% endif %}(inputs, scores);
    for (i = 0; i < NET_OUTPUTS; i++) {
{%- if !costs.is_empty() %}
        scores[i] {% if plan.output_kind == OutputKind::Softmax %}+{% else %}*{% endif %}= NET_READ_FLOAT(net_costs[i]);
{%- endif %}
        if (scores[i] > scores[best]) best = i;
    }
    return best;
{%- endif %}
}
{%- endif %}
{%- if let Some(stream) = context.stream %}

{{ stream }}
{%- endif %}
{%- endblock %}
