{% extends "header.h" %}
{#- src/fixed/emulator.rs has the same arithmetic. Change both together. -#}

{%- block usage %}
{%- if context.stream.is_some() %}
 *     net_state state;
 *     int32_t sample[NET_INPUTS], outputs[NET_OUTPUTS];
 *     net_reset(&state);
 *     sample[{{ context.inputs[0].constant }}] = ...;
 *     if (net_push_fixed(&state, sample, outputs)) ...;
{%- else %}
 *     int32_t inputs[NET_INPUTS], outputs[NET_OUTPUTS];
 *     inputs[{{ context.inputs[0].constant }}] = ...;
 *     net_predict_fixed(inputs, outputs);
{%- endif %}
 *
 * Functions that end in _fixed use integers only, with {{ summary.weight_bits }}-bit weights and {{ summary.sum_bits }}-bit sums. Each input and
 * output is in the unit given beside its index below, and a missing value is NET_GAP.
 * net_from_decimal converts an integer reading to that unit. net_to_fixed, net_from_fixed and the
 * functions without a suffix work in floating point and in the table's own units, and defining
 * NET_NO_FLOAT removes them.
 *
 * On {{ summary.distance.row_count }} rows, the outputs were {{ "{:.1e}"|format(summary.distance.rms) }} from the float model's (root mean square), and
 * {{ "{:.1e}"|format(summary.distance.largest) }} at most.
{%- endblock %}

{%- block constants %}
#define NET_GAP INT32_MIN
/* A probability of 1. */
#define NET_ONE INT32_C({{ 1 << PROBABILITY_BITS }})
{%- endblock %}

{%- block code %}
{%- let precision = network.precision %}
{%- let terms = self.get_terms() %}
{%- let value_bits = precision.get_value_bits() %}
{%- let exponent_bits = precision.get_exponent_bits() %}
{%- let has_logistic = plan.output_kind == OutputKind::TwoClasses || plan.has_link(Link::Logit) %}
{%- let has_squash = plan.has_tanh() || has_logistic || plan.has_curve(Curve::Clipped) %}
{%- let last = plan.widths.len() - 2 %}
{#- Inlined 64-bit arithmetic is large, and its size hard to predict. #}
{%- let linkage = precision.select("static inline", "NET_SHARED") %}
/* >> must be an arithmetic shift, as it is in all common compilers. No sum can overflow. */
typedef int{{ precision.sum_bits }}_t net_sum;
typedef uint{{ precision.sum_bits }}_t net_unsigned;
typedef int{{ network.get_storage_bits() }}_t net_value;
typedef int{{ precision.weight_bits }}_t net_weight;

/* The fixed-point 1 of a neuron or a quotient, that of an exponent or its power, and a term's height. */
#define NET_VALUE_ONE ((net_sum)1 << {{ value_bits }})
#define NET_EXPONENT_ONE ((net_sum)1 << {{ exponent_bits }})
#define NET_HEIGHT ((net_sum)1 << {{ terms.height_bits }})

{{ self.format_constants() }}

{{ linkage }} net_sum net_clamp(net_sum x, net_sum low, net_sum high)
{
    if (x < low) x = low;
    if (x > high) x = high;
    return x;
}
{%- if has_squash || plan.has_normalised_outputs() %}

/* dividend / divisor as a value, for dividend <= divisor. An exact quotient is 1 lower. */
{{ linkage }} net_sum net_divide(net_unsigned dividend, net_unsigned divisor)
{
{%- if !precision.is_wide() %}
#ifdef __ARM_FEATURE_IDIV
    return dividend ? (net_sum)(((dividend << {{ value_bits }}) - 1) / divisor) : 0;
#else
{%- endif %}
    uint{{ precision.select(16, 32) }}_t quotient = 0;
    int i;
    for (i = 0; i < {{ value_bits }}; i++) {
        dividend *= 2;
        quotient = (uint{{ precision.select(16, 32) }}_t)(quotient * 2);
        if (dividend > divisor) {
            dividend -= divisor;
            quotient++;
        }
    }
    return (net_sum)quotient;
{%- if !precision.is_wide() %}
#endif
{%- endif %}
}
{%- endif %}
{%- if has_squash || plan.has_normalised_outputs() || plan.has_link(Link::Log) %}
{%- let square_shift = precision.get_square_shift() %}
{%- let last_shift = exponent_bits + 2 - 2 * square_shift %}

/* exp(x) - 1. It is x itself for a tiny argument, which each step doubles: y becomes y * (y + 2). */
{{ linkage }} net_unsigned net_expm1(net_unsigned x)
{
    int shift;
    if (x >= {{ precision.get_max_exponent() }}u) x = {{ precision.get_max_exponent() }}u;
    for (shift = {{ last_shift + precision.get_doubling_count() - 1 }}; shift >= {{ last_shift }}; shift--) {
        const net_unsigned high = x >> {{ square_shift }};
        x += high * (high + 2) >> shift; /* The 2 compensates for truncation. */
    }
    return x;
}
{%- endif %}
{%- if has_squash %}

/* tanh(x / 2) for a neuron, and otherwise the smooth clipping of a term. Both end in 1 - c / magnitude. */
{% if plan.has_tanh() && plan.has_curve(Curve::Clipped) || plan.has_tanh() && last > 1 %}NET_SHARED{% else %}{{ linkage }}{% endif %} net_sum net_squash(net_sum x, int is_neuron)
{
    const net_sum sign = x >> {{ precision.sum_bits - 1 }};
    net_unsigned magnitude = (net_unsigned)(x ^ sign);
    if (is_neuron) magnitude = net_expm1(magnitude) + NET_VALUE_ONE / 4;
    else if (!(magnitude >> {{ value_bits - 1 }})) return x;
    return (NET_VALUE_ONE - 1 - net_divide(NET_VALUE_ONE / 4, magnitude)) ^ sign;
}
{%- endif %}
{%- if plan.has_normalised_outputs() %}

/* exp(-x) as a value, for x >= 0. */
{{ linkage }} net_sum net_exp_negative(net_sum x)
{
    return x < {{ precision.get_max_exponent() }} ? net_divide(NET_EXPONENT_ONE, NET_EXPONENT_ONE + net_expm1((net_unsigned)x)) : 0;
}
{%- endif %}
{%- if plan.has_logarithms() %}
{%- let top_bit = precision.sum_bits - 1 %}

/* 2^{{ precision.get_logarithm_bits() }} * log2(x), and 0 for 0. Each squaring of the mantissa gives one bit. */
NET_SHARED int32_t net_log2(net_unsigned x)
{
    int32_t result = {{ top_bit }};
    int i;
    for (; result > 0 && !(x >> {{ top_bit }}); x <<= 1) result--;
    for (i = 0; i < {{ precision.get_logarithm_bits() }}; i++) {
        x = (x >> {{ precision.sum_bits / 2 }}) * (x >> {{ precision.sum_bits / 2 }});
        result *= 2;
        if (x >> {{ top_bit }}) result++;
        else x <<= 1;
    }
    return result;
}
{%- endif %}

{{ linkage }} net_sum net_compute_term(const int32_t inputs[{{ context.feature_count }}], int i)
{
{%- let first_piece = plan.find_terms(Curve::Piece, Curve::Category).start %}
    const int source = {% if plan.has_sources() %}(int){{ self::format_element(terms.sources) }}{% else %}i{% endif %};
    net_sum z = inputs[source];
{%- if !plan.sentinels.is_empty() %}
    int j;
    for (j = 0; j < {{ plan.sentinels.len() }}; j++) {
        if (source == {{ self::format_element_at(terms.sentinel_sources, "j") }} && z == {{ self::format_element_at(terms.sentinels, "j") }}) z = NET_GAP;
    }
{%- endif %}
{%- if plan.has_curve(Curve::Missing) %}
    if ({{ context.format_curve_test(Curve::Missing, Curve::Missing) }}) return z == NET_GAP ? NET_HEIGHT : 0;
{%- endif %}
    if (z == NET_GAP) return 0;
{%- if plan.has_curve(Curve::Cycle) %}
{%- let first = plan.find_terms(Curve::Cycle, Curve::Cycle).start %}
    if ({{ context.format_curve_test(Curve::Cycle, Curve::Cycle) }}) { /* A triangle wave. Whole turns wrap around. */
        const net_unsigned turns = (net_unsigned)z * (net_unsigned){{ self::format_element_from(terms.frequencies, first) }} + (net_unsigned){{ self::format_element_from(terms.phases, first) }};
        z = (net_sum)(turns >> {{ precision.sum_bits - terms.height_bits - 2 }}) - 2 * NET_HEIGHT;
        return (z < 0 ? -z : z) - NET_HEIGHT;
    }
{%- endif %}
{%- if plan.has_logarithms() %}
{%- let first = plan.find_logarithms().start %}
    if ({{ context.format_logarithm_test() }}) {
        const net_sum knee = {{ self::format_element_from(terms.knees, first) }};
        {% if plan.has_scattered_logarithms() %}if (knee >= 0) {% endif %}{
            const int32_t magnitude = net_log2((net_unsigned)(z < 0 ? -z : z) + (net_unsigned)knee) - net_log2((net_unsigned)knee);
            z = z < 0 ? -magnitude : magnitude;
        }
    }
{%- endif %}
{%- if !plan.get_scaled_terms().is_empty() %}
    {% if plan.has_curve(Curve::Category) %}if ({{ context.format_curve_test(Curve::Clipped, Curve::Piece) }}) {% endif %}{
{%- if precision.is_wide() %}
        z = (z - {{ self::format_element(terms.centres) }}) * {{ self::format_element(terms.factors) }} >> {{ self::format_element(terms.shifts) }};
{%- else %}
        z = (z >> {{ self::format_element(terms.shifts) }}) - {{ self::format_element(terms.centres) }};
#if defined(__ARM_FEATURE_SAT) && defined(__GNUC__)
        __asm__("ssat %0, #{{ terms.difference_bits + 1 }}, %1" : "=r"(z) : "r"(z));
#else
        if ((z ^ z >> 31) >> {{ terms.difference_bits }}) z = (z >> 31) ^ {{ (1 << terms.difference_bits) - 1 }};
#endif
        z = z * {{ self::format_element(terms.factors) }} >> {{ terms.post_shift }};
{%- endif %}
    }{% if plan.has_curve(Curve::Category) %} else if (z) {
        z = NET_HEIGHT;
    } else {
        z = -NET_HEIGHT;
    }{% endif %}
{%- else if plan.has_curve(Curve::Category) %}
    z = z ? NET_HEIGHT : -NET_HEIGHT;
{%- endif %}
{%- if !terms.starts.values.is_empty() %}
    if ({{ context.format_curve_test(Curve::Piece, Curve::Category) }}) {
        const net_sum stretch = {{ self::format_element_from(terms.stretches, first_piece) }};
        const net_sum start = stretch * {{ self::format_element_from(terms.starts, first_piece) }} * {{ 1 << terms.start_shift }};
        return net_clamp(z, start, start + stretch * NET_HEIGHT);
    }
{%- endif %}
{%- if plan.has_curve(Curve::Clipped) %}
    if ({{ context.format_clipping_test() }}) return net_squash(z, 0) >> {{ terms.clip_shift }};
{%- endif %}
{%- if let Some(limit) = terms.unbounded_limit %}
    z = net_clamp(z, -{{ limit }}, {{ limit - 1 }});
{%- endif %}
    return z;
}

/* One neuron's sum. Its bias follows its weights, and multiplies bias_one. */
{% if network.shares_sum_function() %}NET_SHARED{% else %}{{ linkage }}{% endif %} net_sum net_compute_sum(const net_weight *weights, const net_value *values, int count, net_sum bias_one)
{
    net_sum sum = 0;
    do {
        sum += (net_sum){{ self.read_weight("*weights") }} * *values++;
        weights++;
    } while (--count);
    return sum + {{ self.read_weight("*weights") }} * bias_one;
}

/* The inputs of the output layer. */
static inline void net_compute_features(const int32_t inputs[{{ context.feature_count }}], net_value layer_{{ last }}[{{ plan.widths[last] }}])
{
{%- for index in 0..last %}
    net_value layer_{{ index }}[{{ plan.widths[index] }}];
{%- endfor %}
    int i;
    for (i = 0; i < NET_TERMS; i++) layer_0[i] = (net_value)net_compute_term(inputs, i);
{%- for index in 0..last %}
    for (i = 0; i < {{ plan.widths[index + 1] }}; i++) {
        const net_sum sum = {{ self.format_sum(*index) }};
        layer_{{ index + 1 }}[i] = (net_value){% if plan.has_tanh() %}net_squash(sum, 1){% else if plan.has_relu() %}(sum < 0 ? 0 : sum){% else %}sum{% endif %};
    }
{%- endfor %}
}

static inline void net_predict_fixed(const int32_t inputs[{{ context.feature_count }}], int32_t outputs[NET_OUTPUTS])
{
    net_value layer_{{ last }}[{{ plan.widths[last] }}];
{%- if plan.has_normalised_outputs() %}
    net_sum scores[NET_OUTPUTS], maximum = -INT{{ precision.sum_bits }}_MAX, total = 0;
{%- endif %}
    int i{% if plan.output_kind == OutputKind::TwoClasses %} = 0{% endif %};
    net_compute_features(inputs, layer_{{ last }});
{%- if let Some(targets) = network.targets %}
    for (i = 0; i < NET_OUTPUTS; i++) {
        net_sum value = {{ self.format_sum(*last) }} >> {{ self::format_element(targets.shifts) }};
        const net_sum factor = {{ self::format_element(targets.factors) }};
{%- if !targets.limits.values.is_empty() %}
        const net_sum limit = {{ self::format_element(targets.limits) }};
        value = net_clamp(value, -limit, limit);
{%- endif %}
{%- if plan.has_link(Link::Log) %}
        {{ self.format_link_guard(Link::Log) }}{ /* 2^value: a series for the fraction, and a shift for the rest. */
            const net_sum shift = {{ self::format_element(targets.post_shifts) }} - (value >> {{ exponent_bits }});
            const net_sum fraction = (value & (NET_EXPONENT_ONE - 1)) * {{ precision.get_ln_2() }} >> {{ exponent_bits }};
            value = (NET_EXPONENT_ONE + (net_sum)net_expm1((net_unsigned)fraction)) * factor;
            value = shift < 0 ? {{ MAX_POWER }} : shift < {{ precision.sum_bits }} ? value >> shift : 0;
            if (value > {{ MAX_POWER }}) value = {{ MAX_POWER }};
        }
{%- endif %}
{%- if plan.has_link(Link::Logit) %}
        {{ self.format_link_guard(Link::Logit) }}value = ((NET_VALUE_ONE + net_squash(value, 1)) >> 1) * factor >> {{ self::format_element(targets.post_shifts) }};
{%- endif %}
{%- if plan.has_link(Link::Identity) %}
        {{ self.format_link_guard(Link::Identity) }}value *= factor;
{%- endif %}
        value += {{ self::format_element(targets.centres) }};
{%- if plan.has_bounds() %}
        value = net_clamp(value, {{ self::format_element(targets.minima) }}, {{ self::format_element(targets.maxima) }});
{%- endif %}
        outputs[i] = (int32_t)value;
    }
{%- else if plan.has_normalised_outputs() %}
    for (i = 0; i < NET_OUTPUTS; i++) {
        scores[i] = {{ self.format_sum(*last) }};
        if (scores[i] > maximum) maximum = scores[i];
    }
    for (i = 0; i < NET_OUTPUTS; i++) {
{%- if plan.output_kind == OutputKind::Softmax %}
        scores[i] = net_exp_negative(maximum - scores[i]);
{%- else %}
        /* The logistic function, scaled so that the largest is not lost to rounding. */
        const net_sum x = scores[i], minimum = -{{ MAX_EXPONENT }} * NET_EXPONENT_ONE;
        const net_sum power = net_exp_negative(net_clamp(maximum, minimum, 0) - net_clamp(x, minimum, 0));
        scores[i] = net_divide((net_unsigned)power, (net_unsigned)(NET_VALUE_ONE + net_exp_negative(x < 0 ? -x : x)));
{%- endif %}
        total += scores[i];
    }
    for (i = 0; i < NET_OUTPUTS; i++) {
        outputs[i] = (int32_t)(net_divide((net_unsigned)scores[i], (net_unsigned)total) {{ self.format_probability_shift() }});
    }
{%- else %}
    outputs[0] = (int32_t)((NET_VALUE_ONE + net_squash({{ self.format_sum(*last) }}, 1)) >> 1 {{ self.format_probability_shift() }});
    outputs[1] = NET_ONE - outputs[0];
{%- endif %}
}
{%- if plan.is_classifier() %}

static inline int net_classify_fixed(const int32_t inputs[{{ context.feature_count }}])
{
{%- if network.costs.is_stored() %}
    {{ self::format_table(network.costs)|indent(4) }}
{%- endif %}
{%- if plan.output_kind == OutputKind::TwoClasses %}
    net_value layer_{{ last }}[{{ plan.widths[last] }}];
    const int i = 0;
    net_compute_features(inputs, layer_{{ last }});
    return {{ self.format_score() }} < 0;
{%- else %}
{%- if plan.output_kind == OutputKind::Softmax %}
    net_value layer_{{ last }}[{{ plan.widths[last] }}];
{%- else %}
    int32_t outputs[NET_OUTPUTS];
{%- endif %}
    net_sum maximum = INT{{ precision.sum_bits }}_MIN;
    int i, best = 0;
    {% if plan.output_kind == OutputKind::Softmax %}net_compute_features(inputs, layer_{{ last }}){% else %}net_predict_fixed(inputs, outputs){% endif %};
    for (i = 0; i < NET_OUTPUTS; i++) {
{%- if plan.output_kind == OutputKind::Softmax %}
        const net_sum score = {{ self.format_score() }};
{%- else %}
        const net_sum score = (net_sum)outputs[i]{{ self.format_cost("*") }};
{%- endif %}
        if (score > maximum) {
            maximum = score;
            best = i;
        }
    }
    return best;
{%- endif %}
}
{%- endif %}
{%- if let Some(stream) = context.stream %}

{{ stream }}
{%- endif %}

{% include "fixed_helpers.h" %}
{%- endblock %}
