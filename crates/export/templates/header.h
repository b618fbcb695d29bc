{#- What the float and the integer header share. Names start with net_ and NET_ here, and get the
    user's prefix afterwards; nothing between double quotes is renamed. -#}
{%- let plan = context.plan -%}
/* A trained network, exported by neurosize. It is C99 and C++, and needs no heap and no library.
 *
 * Layers: {{ plan.widths|join(", ") }}, with {{ plan.model.network().activation() }} neurons.
 * On {{ context.footprint.mcu.describe() }} at -Os, {{ context.function }} takes at most {{ context.footprint.flash_bytes }} bytes of flash, and {{ context.footprint.ram_bytes }} of stack.
 * A function that is not called takes no flash.
 *
{%- block usage %}{% endblock %}
 *
{%- if plan.layout.schema.features.iter().any(neurosize_dataset::Feature::is_category) %}
 * For a column of categories, set the row's own to 1 and the others to 0. A category that was in
 * the training rows but has no input here is all 0. A missing or new one is missing in all of them.
 *
{%- endif %}
{%- if let Some(stream) = plan.stream %}
{%- if stream.is_window() %}
 * Push one sample at a time. Every NET_WINDOW-th completes a window, and gives new outputs.
{%- else %}
 * Push one sample at a time. From the NET_HISTORY-th on, each gives the forecast for NET_HORIZON
 * samples later.
{%- endif %}
 * A missing input repeats the one before it. Call net_reset again after a break in the stream.
 * The first step of net_push is net_update, whose features the other functions take as their inputs.
 *
{%- endif %}
{%- if plan.is_classifier() %}
 * The outputs are the classes' probabilities. net_classify returns the predicted class's index
 * instead{% if plan.model.class_costs().is_some() %}, by the costs that the model was sized with{% endif %}.
{%- else %}
 * The outputs are the targets' values.
{%- endif %}
{%- if context.ranges.is_empty() %}
 * There is no net_in_range, because the model has not saved its training ranges. Size it again.
{%- else %}
 * net_in_range returns 0 if an input is outside its training range, or missing where none was.
{%- endif %}
 */
#ifndef NET_NEUROSIZE_{{ context.checksum }}_H
#define NET_NEUROSIZE_{{ context.checksum }}_H

#include <stdint.h>

#define NET_INPUTS {{ context.inputs.len() }}
#define NET_OUTPUTS {{ context.outputs.len() }}
{%- if let Some(stream) = plan.stream %}
#define NET_FEATURES {{ context.features.len() }}
{%- if stream.is_window() %}
#define NET_WINDOW {{ stream.definition.get_window_length() }}
{%- else %}
#define NET_HORIZON {{ stream.definition.get_horizon() }}
#define NET_HISTORY {{ stream.definition.get_history_length() }}
{%- endif %}
{%- endif %}
{%- block constants %}{% endblock %}

/* Indices into the inputs. */
{%- for name in context.inputs %}
#define {{ name.constant }} {{ loop.index0 }} /* {{ name.comment }} */
{%- endfor %}
{%- if plan.stream.is_some() %}

/* Indices into the features. */
{%- for name in context.features %}
#define {{ name.constant }} {{ loop.index0 }} /* {{ name.comment }} */
{%- endfor %}
{%- endif %}

/* Indices into the outputs. */
{%- for name in context.outputs %}
#define {{ name.constant }} {{ loop.index0 }} /* {{ name.comment }} */
{%- endfor %}

/* An AVR copies constants to RAM, unless they are declared and read as program memory. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define NET_FLASH PROGMEM
#define NET_READ(type, x) \
    ((type)(sizeof(x) == 1 ? pgm_read_byte(&(x)) : sizeof(x) == 2 ? pgm_read_word(&(x)) : pgm_read_dword(&(x))))
#define NET_READ_FLOAT(x) pgm_read_float(&(x))
#define NET_READ_WIDE(type, x) __extension__({ type copy; memcpy_P(&copy, &(x), sizeof copy); copy; })
#else
#define NET_FLASH
#define NET_READ(type, x) (x)
#define NET_READ_FLOAT(x) (x)
#define NET_READ_WIDE(type, x) (x)
#endif

/* One copy of a shared function takes less flash than the copies that a compiler would inline. */
#ifdef __GNUC__
#define NET_SHARED static __attribute__((noinline, unused))
#else
#define NET_SHARED static
#endif

/* The network reads terms, each a function of one scaled input. In the weights, each neuron has a
 * row that ends in its bias. */
#define NET_TERMS {{ plan.terms.len() }}
{% block code %}{% endblock %}

#endif
