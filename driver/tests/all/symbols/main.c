#include <stdint.h>
#include <stdio.h>
#include <string.h>

extern const int distances[3];
extern const char *const pointers[2];
extern int pair_end, zeroed;
int aligned(void), other_name(void), call_all(void);
void gather(void *);

int from_main = 11;

void note(int step) { printf("%d ", step); }

static const void *follow(const int *distance) { return (const char *)distance + *distance; }

#define CHECK(condition) if (!(condition)) printf("not %s\n", #condition)

int main(void) {
    union { int *at; uint64_t room; } found[13];
    gather(found);
    CHECK(*found[0].at == 2 && !found[1].at && !found[2].at);
    CHECK(*found[3].at == 9 && *found[4].at == 10 && found[5].at == &from_main);
    CHECK((uintptr_t)found[6].at % 64 == 0 && found[6].at[15] == 0);
    CHECK(*found[7].at == 3 && found[8].at[1] == 5 && pair_end == 5 && *found[9].at == 6);
    CHECK(strcmp((char *)found[10].at, "text") == 0 && strcmp(pointers[0], "xt") == 0 && !pointers[1]);
    CHECK(found[12].at - found[11].at == 2 && found[11].at[0] + found[11].at[1] == 15);
    CHECK(strcmp(follow(&distances[0]), "ext") == 0 && follow(&distances[1]) == found[3].at);
    CHECK(((int (*)(void))follow(&distances[2]))() == 42);
    CHECK(aligned() == 42 && other_name() == 42 && zeroed == 0);
    CHECK(call_all() == 19);
    return 0;
}
