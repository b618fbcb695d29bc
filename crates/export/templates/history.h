{%- let length = plan.count_history_samples() -%}
{%- let index_type = "uint{}_t"|format(self.get_index_bits()) -%}
typedef struct {
    /* The samples of each input in turn, the latest first. */
    net_sample history[{{ length }}];
    {{ index_type }} count;
} net_state;

static inline void net_reset(net_state *state)
{
    {{ index_type }} i;
    /* A volatile store keeps the loop from becoming a call of memset. */
    for (i = 0; i < {{ length }}; i++) ((volatile net_sample *)state->history)[i] = net_get_missing();
    state->count = 0;
}

/* Takes the next sample, and returns 1 if it has written the network's features. */
NET_SHARED int net_update{{ suffix }}(net_state *state, const net_sample sample[NET_INPUTS], net_sample features[NET_FEATURES])
{
    net_sample *slot = state->history;
    int i;
    for (i = 0; i < NET_INPUTS; i++) {
        net_sample value = net_fill_missing(sample[i], *slot);
        do {
            const net_sample earlier = *slot;
            *slot++ = value;
            value = earlier;
        } while (slot < state->history + {{ self.read("starts", "i + 1") }});
    }
    if (state->count < NET_HISTORY) state->count++;
    if (state->count < NET_HISTORY) return 0;
{%- for (index, _) in self.list_bases() %}
{%- let base = "state->history[{}]"|format(index) %}
    if ({{ self.format_missing_test(base) }}) return 0;
{%- endfor %}
    for (i = 0; i < NET_FEATURES; i++) {
        features[i] = state->history[{{ self.read("firsts", "i") }}];
{%- if counts.differences > 0 %}
{%- let second = "i - {}"|format(counts.samples) %}
        {% if counts.samples > 0 %}if (i >= {{ counts.samples }}) {% endif %}{
            const net_sample earlier = state->history[{{ self.read("seconds", second) }}];
            features[i] = {{ self.format_missing_test("earlier") }} ? earlier : features[i] - earlier;
        }
{%- endif %}
    }
    return 1;
}