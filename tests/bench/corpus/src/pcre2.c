#include "bench.h"
#include "pcre2.h"

static const char *const patterns[] = {
    "\\b[a-m]\\w*(?:ing|ed|s)\\b", "(\\w)(\\w)\\w*\\2\\1", "^(?:\\w+ ){3}\\w+$",
    "(?i)Q[^U\\s]+?[AEIOU]{2}",    "(?<=z )\\w+(?= [a-f])", "\\b(\\w{3,}) (?:\\w+ ){0,6}?\\1\\b",
};

static size_t count_matches(const char *pattern, const unsigned char *text, size_t size) {
    int error;
    size_t at, count = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, strlen(pattern), PCRE2_MULTILINE, &error, &at, NULL);
    require(code != NULL, pattern);
    pcre2_match_data *found = pcre2_match_data_create_from_pattern(code, NULL);
    for (at = 0; (error = pcre2_match(code, text, size, at, 0, found, NULL)) > 0; count++)
        at = pcre2_get_ovector_pointer(found)[1];
    require(error == PCRE2_ERROR_NOMATCH, "match");
    pcre2_match_data_free(found);
    pcre2_code_free(code);
    return count;
}

int main(int argc, char **argv) {
    enum { SIZE = 1 << 18 };
    unsigned char *text = make_text(SIZE);
    for (int left = rounds(argc, argv); left > 0; left--)
        for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
            size_t count = count_matches(patterns[i], text, SIZE);
            if (left == 1) printf("%zu matches of %s\n", count, patterns[i]);
        }
}
