/* Provides what wasmtime needs and Wine 8 does not have: ProcessPrng, and a fast heap for compiling.
   wasmtime's library loads this one, which then redirects its four heap imports to free lists. */
#include <windows.h>
#include <string.h>

BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, (ULONG)size);
}

enum { HEADER_BYTES = 16, MAX_ORDER = 18, CHUNK_BYTES = 1 << 20 };
static SLIST_HEADER free_lists[MAX_ORDER + 1]; /* blocks of 2^i bytes, each starting with a header */

static int get_order(SIZE_T size) { return 64 - __builtin_clzll((size + HEADER_BYTES - 1) | 31); }

static SIZE_T WINAPI get_block_size(HANDLE heap, DWORD flags, char *memory) {
    return *(SIZE_T *)(memory - HEADER_BYTES);
}

static void *WINAPI allocate_block(HANDLE heap, DWORD flags, SIZE_T size) {
    int i = get_order(size);
    char *block = i > MAX_ORDER ? NULL : (char *)InterlockedPopEntrySList(&free_lists[i]);
    if (!block) {
        block = VirtualAlloc(NULL, i > MAX_ORDER ? 1ull << i : CHUNK_BYTES, MEM_COMMIT, PAGE_READWRITE);
        if (!block) return NULL;
        for (SIZE_T offset = 1ull << i; i <= MAX_ORDER && offset < CHUNK_BYTES; offset += 1ull << i)
            InterlockedPushEntrySList(&free_lists[i], (SLIST_ENTRY *)(block + offset));
    } else if (flags & HEAP_ZERO_MEMORY) {
        memset(block + HEADER_BYTES, 0, size);
    }
    *(SIZE_T *)block = size;
    return block + HEADER_BYTES;
}

static BOOL WINAPI free_block(HANDLE heap, DWORD flags, char *memory) {
    if (!memory) return TRUE;
    int i = get_order(get_block_size(heap, flags, memory));
    if (i > MAX_ORDER) return VirtualFree(memory - HEADER_BYTES, 0, MEM_RELEASE);
    InterlockedPushEntrySList(&free_lists[i], (SLIST_ENTRY *)(memory - HEADER_BYTES));
    return TRUE;
}

static void *WINAPI resize_block(HANDLE heap, DWORD flags, char *memory, SIZE_T size) {
    SIZE_T old_size = get_block_size(heap, flags, memory);
    if (get_order(old_size) == get_order(size)) {
        *(SIZE_T *)(memory - HEADER_BYTES) = size;
        return memory;
    }
    void *new_memory = allocate_block(heap, flags, size);
    if (new_memory) {
        memcpy(new_memory, memory, min(old_size, size));
        free_block(heap, flags, memory);
    }
    return new_memory;
}

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *unused_argument) {
    char *base = (char *)GetModuleHandleA("_wasmtime.dll");
    if (reason != DLL_PROCESS_ATTACH || !base) return TRUE;
    const char *names[] = {"HeapAlloc", "HeapFree", "HeapReAlloc", "HeapSize"};
    void *replacements[] = {allocate_block, free_block, resize_block, get_block_size};
    IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    IMAGE_DATA_DIRECTORY table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
    void **slots = (void **)(base + table.VirtualAddress);
    DWORD protection;
    VirtualProtect(slots, table.Size, PAGE_READWRITE, &protection);
    for (int i = 0; i < 4; i++) {
        void *original = GetProcAddress(GetModuleHandleA("kernel32.dll"), names[i]);
        for (SIZE_T slot = 0; slot < table.Size / sizeof *slots; slot++)
            if (slots[slot] == original) slots[slot] = replacements[i];
    }
    return TRUE;
}
