    .text
    .globl sized, unsized, undescribed
    .type sized, @function
sized:
    .skip 8, 0x90
    .size sized, 8
    .skip 8, 0x90           # neither a symbol nor an unwind entry

    .type unsized, @function
unsized:
    .cfi_startproc
    .skip 8, 0x90
    .cfi_endproc

    .cfi_startproc          # an unwind entry alone
    .skip 8, 0x90
    .cfi_endproc

    .type undescribed, @function
undescribed:
    .skip 8, 0x90
    .section .note.GNU-stack, "", @progbits
