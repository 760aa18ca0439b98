/* A qemu plugin for `count`. At exit it prints "ADDRESS RUNS" for each instruction of each
   translated block that ran. Distributions ship no header, so the interface is declared here. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t id, void *block));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*)(unsigned cpu, void *), int flags, void *);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t id, void *), void *);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const void *instruction);

int qemu_plugin_version = INTERFACE_VERSION;

static struct block {
    struct block *next;
    uint64_t runs, length, addresses[];
} *blocks;

static void ran(unsigned cpu, void *block) { ((struct block *)block)->runs++; }

static void translated(uint64_t id, void *code) {
    size_t length = qemu_plugin_tb_n_insns(code);
    struct block *block = malloc(sizeof *block + length * sizeof *block->addresses);
    *block = (struct block){.next = blocks, .length = length};
    blocks = block;
    for (size_t i = 0; i < length; i++)
        block->addresses[i] = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(code, i));
    qemu_plugin_register_vcpu_tb_exec_cb(code, ran, 0, block);
}

static void report(uint64_t id, void *unused) {
    for (struct block *block = blocks; block; block = block->next)
        for (size_t i = 0; block->runs && i < block->length; i++)
            fprintf(stderr, "%" PRIx64 " %" PRIu64 "\n", block->addresses[i], block->runs);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, report, NULL);
    return 0;
}
