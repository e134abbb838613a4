/* The card's description, from the variables that builder/serve/simulation_mount.py sets. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "simulated.h"

static struct {
    const char *name;
    size_t memory;
    size_t overheads[OVERHEADS];
    int count;
    bool described[ATTRIBUTE_LIMIT];
    int attributes[ATTRIBUTE_LIMIT];
} card;

static const char *required(const char *variable) {
    const char *value = getenv(variable);
    if (!value || !*value) {
        fprintf(stderr, "simulated card: %s is not set\n", variable);
        abort();
    }
    return value;
}

static void read_card(void) {
    card.name = strdup(required("BUILDER_CARD_NAME"));
    card.memory = strtoull(required("BUILDER_CARD_MEMORY"), NULL, 10);
    card.count = atoi(required("BUILDER_CARD_COUNT"));
    if (card.count > MAX_CARDS) card.count = MAX_CARDS;

    char *sizes = getenv("BUILDER_CARD_OVERHEADS");
    for (int i = 0; sizes && i < OVERHEADS; i++) card.overheads[i] = strtoull(sizes, &sizes, 10);

    const char *pairs = required("BUILDER_CARD_ATTRIBUTES");
    int number, value, length;
    for (; sscanf(pairs, " %d=%d%n", &number, &value, &length) == 2; pairs += length) {
        if (number < 0 || number >= ATTRIBUTE_LIMIT) continue;
        card.described[number] = true;
        card.attributes[number] = value;
    }
}

/* On first use, since the library is also preloaded into shells and compilers. */
static void load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_card);
}

const char *card_name(void) {
    load();
    return card.name;
}

size_t card_memory(void) {
    load();
    return card.memory;
}

size_t card_overhead(enum overhead overhead) {
    load();
    return card.overheads[overhead];
}

int card_count(void) {
    load();
    return card.count;
}

/* The cards are all alike, so only the length of the list matters. */
int visible_card_count(void) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (!list) return card_count();
    int listed = *list && *list != '-';
    for (; *list; list++) listed += *list == ',';
    return listed < card_count() ? listed : card_count();
}

bool card_describes(int attribute) {
    load();
    return attribute >= 0 && attribute < ATTRIBUTE_LIMIT && card.described[attribute];
}

int card_attribute(enum attribute attribute) {
    load();
    return card.attributes[attribute];
}

int card_architecture(void) {
    return 10 * card_attribute(COMPUTE_CAPABILITY_MAJOR) + card_attribute(COMPUTE_CAPABILITY_MINOR);
}

void card_uuid(int device, unsigned char uuid[16]) {
    memcpy(uuid, "simulated-card-", 15);
    uuid[15] = device;
}
