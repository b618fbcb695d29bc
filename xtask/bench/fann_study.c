/* Runs of row-by-row backpropagation in FANN, with the settings of Silvestre et al.
 * Usage: fann_study DATA HIDDEN EPOCHS RUNS. Prints each run's training error. */
#include <fann.h>

static unsigned largest(const fann_type *values, unsigned count) {
    unsigned best = 0;
    for (unsigned index = 1; index < count; index++)
        if (values[index] > values[best]) best = index;
    return best;
}

int main(int argc, char **argv) {
    struct fann_train_data *data = argc == 5 ? fann_read_train_from_file(argv[1]) : NULL;
    if (!data) return 1;
    for (int run = 0; run < atoi(argv[4]); run++) {
        struct fann *net = fann_create_standard(3, data->num_input, atoi(argv[2]), data->num_output);
        fann_set_training_algorithm(net, FANN_TRAIN_INCREMENTAL);
        fann_set_train_error_function(net, FANN_ERRORFUNC_LINEAR);
        fann_set_activation_function_hidden(net, FANN_SIGMOID);
        fann_set_activation_function_output(net, FANN_SIGMOID);
        /* FANN's sigmoid has twice its steepness as its slope. */
        fann_set_activation_steepness_hidden(net, 0.4);
        fann_set_activation_steepness_output(net, 0.4);
        fann_set_learning_rate(net, 0.5);
        fann_randomize_weights(net, -0.1, 0.1);
        for (int epoch = 0; epoch < atoi(argv[3]); epoch++) {
            fann_shuffle_train_data(data);
            fann_train_epoch(net, data);
        }
        unsigned wrong = 0, classes = data->num_output;
        for (unsigned row = 0; row < data->num_data; row++)
            wrong += largest(fann_run(net, data->input[row]), classes) != largest(data->output[row], classes);
        printf("%f\n", (double)wrong / data->num_data);
        fann_destroy(net);
    }
    return 0;
}
