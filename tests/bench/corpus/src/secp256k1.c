#include "bench.h"
#include "secp256k1_preallocated.h"

/* The package that bundles the library puts its own version into every name. */
#define SECP(name) rustsecp256k1_v0_14_##name

int main(int argc, char **argv) {
    enum { SIGNATURES = 200, BYTES = 32 };
    unsigned char *text = make_text(2 * BYTES * SIGNATURES), packed[2 * BYTES];
    void *room = malloc(SECP(context_preallocated_size)(SECP256K1_CONTEXT_NONE));
    SECP(context) *context = SECP(context_preallocated_create)(room, SECP256K1_CONTEXT_NONE);
    uint64_t sum = 0;
    for (int left = rounds(argc, argv); left > 0; left--) {
        sum = 0;
        for (int i = 0; i < SIGNATURES; i++) {
            const unsigned char *secret = text + 2 * BYTES * i, *message = secret + BYTES;
            SECP(pubkey) key;
            SECP(ecdsa_signature) signature;
            require(SECP(ec_pubkey_create)(context, &key, secret), "key");
            require(SECP(ecdsa_sign)(context, &signature, message, secret, NULL, NULL), "sign");
            require(SECP(ecdsa_verify)(context, &signature, message, &key), "verify");
            SECP(ecdsa_signature_serialize_compact)(context, packed, &signature);
            sum = checksum(sum, packed, sizeof packed);
        }
    }
    printf("checksum %016llx\n", (unsigned long long)sum);
}
