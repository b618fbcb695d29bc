/* Calls predict(inputs, outputs) on simavr's ATmega328P, for each row on standard input.
 *
 * Usage: avr_runner IMAGE ENTRY INPUT_BYTES OUTPUT_BYTES
 * For each row it writes the outputs, the instruction count and the bytes of stack to standard
 * output. The last two are 32-bit integers. */
#include <simavr/sim_avr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FLASH_BYTES = 32768, RAM_START = 0x100, RAM_END = 0x8ff, UNTOUCHED = 0xa5 };
enum { RETURN_ADDRESS = FLASH_BYTES - 2, MAX_INSTRUCTION_COUNT = 100000000 };

static void set_register_pair(avr_t *avr, int low, int value)
{
    avr->data[low] = (uint8_t)value;
    avr->data[low + 1] = (uint8_t)(value >> 8);
}

int main(int argument_count, char **arguments)
{
    static uint8_t image[FLASH_BYTES];
    FILE *file = argument_count == 5 ? fopen(arguments[1], "rb") : NULL;
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    if (!file || !avr || avr_init(avr)) return 2;
    avr_loadcode(avr, image, (uint32_t)fread(image, 1, sizeof image, file), 0);
    const int input_bytes = atoi(arguments[3]), output_bytes = atoi(arguments[4]);
    const int outputs = RAM_START + input_bytes, stack_limit = outputs + output_bytes;

    while (fread(avr->data + RAM_START, input_bytes, 1, stdin) == 1) {
        uint32_t counts[2] = {0, RAM_END + 1 - stack_limit};
        memset(avr->data + stack_limit, UNTOUCHED, counts[1]);
        /* avr-gcc's calling convention. The return address counts words, high byte first. */
        set_register_pair(avr, 0, 0);
        set_register_pair(avr, 24, RAM_START);
        set_register_pair(avr, 22, outputs);
        set_register_pair(avr, R_SPL, RAM_END - 2);
        avr->data[RAM_END - 1] = RETURN_ADDRESS / 2 >> 8;
        avr->data[RAM_END] = RETURN_ADDRESS / 2 & 0xff;
        for (avr->pc = atoi(arguments[2]); avr->pc != RETURN_ADDRESS; counts[0]++) {
            if (avr_run(avr) != cpu_Running || counts[0] == MAX_INSTRUCTION_COUNT) return 1;
        }
        while (avr->data[RAM_END + 1 - counts[1]] == UNTOUCHED) counts[1]--;
        fwrite(avr->data + outputs, output_bytes, 1, stdout);
        fwrite(counts, sizeof counts, 1, stdout);
    }
    return 0;
}
