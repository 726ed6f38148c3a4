//! How presets are counted.

use crate::names::processor::Family::{self, Avx512, Broadwell, IceLake, Intel, Zen, Zen4};

const ANY: Option<Family> = None;

/// A preset, the processors that the row is for, and a sum of events. The first row whose events
/// all have names here is used; the kernel's generic events come last, and serve unknown processors.
/// The events of known processors are raw, since generations share them and libpfm4 lags behind.
#[rustfmt::skip]
pub const DEFINITIONS: &[(&str, Option<Family>, &str)] = &[
    ("TOT_CYC", ANY, "cycles"),
    ("TOT_INS", ANY, "instructions"),
    ("REF_CYC", ANY, "ref-cycles"),

    ("BR_INS", ANY, "branches"),
    ("BR_MSP", ANY, "branch-misses"),
    ("BR_PRC", Some(Intel), "PAPI_BR_CN -1*branch-misses"),
    ("BR_PRC", Some(Zen), "PAPI_BR_CN -1*branch-misses"),
    ("BR_PRC", ANY, "branches -1*branch-misses"),
    ("BR_CN", Some(IceLake), "r11c4"),
    ("BR_CN", Some(Broadwell), "r1c4"),
    ("BR_CN", Some(Intel), "BR_INST_RETIRED:COND"),
    ("BR_CN", Some(Intel), "BR_INST_RETIRED:CONDITIONAL"),
    // Retired conditional branches, and retired taken branches of any kind.
    ("BR_CN", Some(Zen), "rd1"),
    ("BR_NTK", Some(Zen), "branches -1*rc4"),
    ("BR_NTK", Some(Broadwell), "r10c4"),
    ("BR_NTK", Some(Intel), "BR_INST_RETIRED:COND_NTAKEN"),
    ("BR_NTK", Some(Intel), "BR_INST_RETIRED:NOT_TAKEN"),
    ("BR_TKN", ANY, "PAPI_BR_CN -1*PAPI_BR_NTK"),
    ("BR_UCN", ANY, "branches -1*PAPI_BR_CN"),

    ("LD_INS", Some(Broadwell), "r81d0"),
    ("LD_INS", Some(Intel), "MEM_INST_RETIRED:ALL_LOADS"),
    ("LD_INS", Some(Intel), "MEM_UOPS_RETIRED:ALL_LOADS"),
    ("SR_INS", Some(Broadwell), "r82d0"),
    ("SR_INS", Some(Intel), "MEM_INST_RETIRED:ALL_STORES"),
    ("SR_INS", Some(Intel), "MEM_UOPS_RETIRED:ALL_STORES"),
    ("LST_INS", ANY, "PAPI_LD_INS PAPI_SR_INS"),

    // Loads, stores and combined operations dispatched.
    ("L1_DCA", Some(Zen), "r729"),
    ("L1_DCA", ANY, "L1-dcache-loads L1-dcache-stores"),
    ("L1_DCR", Some(Zen), "r529"),
    ("L1_DCR", ANY, "L1-dcache-loads"),
    ("L1_DCW", Some(Zen), "r629"),
    ("L1_DCW", ANY, "L1-dcache-stores"),
    // All refills. From Sapphire Rapids on, the generic event lacks those for stores.
    ("L1_DCM", Some(Broadwell), "r151"),
    ("L1_DCM", ANY, "L1-dcache-load-misses"),
    ("L1_DCH", ANY, "PAPI_L1_DCA -1*PAPI_L1_DCM"),
    ("L1_ICM", ANY, "L1-icache-load-misses"),
    ("L1_ICA", ANY, "L1-icache-loads"),
    ("L1_TCM", ANY, "PAPI_L1_DCM PAPI_L1_ICM"),
    ("L1_LDM", Some(IceLake), "re124"),
    ("L1_LDM", Some(Intel), "L2_RQSTS:ALL_DEMAND_DATA_RD"),
    ("L1_STM", Some(IceLake), "re224"),
    ("L1_STM", Some(Intel), "L2_RQSTS:ALL_RFO"),

    // The core's requests to L2, by origin and outcome.
    ("L2_DCM", Some(Zen), "r864"),
    ("L2_DCH", Some(Zen), "rf064"),
    ("L2_DCA", Some(Zen), "rf864"),
    ("L2_DCR", Some(Zen), "ra060"),
    ("L2_DCW", Some(Zen), "r4860"),
    ("L2_ICM", Some(Zen), "r164"),
    ("L2_ICH", Some(Zen), "r664"),
    ("L2_ICA", Some(Zen), "r764"),
    ("L2_TCM", Some(Zen), "r964"),
    ("L2_TCM", Some(Intel), "cache-references"),
    ("L2_ICM", Some(IceLake), "r2424"),
    ("L2_ICM", Some(Intel), "L2_RQSTS:CODE_RD_MISS"),
    ("L2_ICH", Some(IceLake), "rc424"),
    ("L2_ICH", Some(Intel), "L2_RQSTS:CODE_RD_HIT"),
    ("L2_ICA", Some(IceLake), "re424"),
    ("L2_ICA", Some(Intel), "L2_RQSTS:ALL_CODE_RD"),
    ("L2_DCM", Some(Intel), "cache-references -1*PAPI_L2_ICM"),
    ("L2_DCR", Some(IceLake), "re124"),
    ("L2_DCR", Some(Intel), "L2_RQSTS:ALL_DEMAND_DATA_RD"),
    ("L2_DCW", Some(IceLake), "re224"),
    ("L2_DCW", Some(Intel), "L2_RQSTS:ALL_RFO"),
    ("L2_DCA", Some(Intel), "PAPI_L2_DCR PAPI_L2_DCW"),
    ("L2_LDM", Some(IceLake), "r2124"),
    ("L2_LDM", Some(Intel), "L2_RQSTS:DEMAND_DATA_RD_MISS"),
    ("L2_STM", Some(IceLake), "r2224"),
    ("L2_STM", Some(Intel), "L2_RQSTS:RFO_MISS"),
    ("L2_TCA", ANY, "PAPI_L2_DCA PAPI_L2_ICA"),

    // Elsewhere, the generic cache events may mean another level.
    ("L3_TCA", Some(Intel), "cache-references"),
    ("L3_TCM", Some(Intel), "cache-misses"),
    ("L3_LDM", Some(Intel), "LLC-load-misses"),
    ("L3_STM", Some(Intel), "LLC-store-misses"),

    ("TLB_DM", Some(Intel), "dTLB-load-misses dTLB-store-misses"),
    ("TLB_DM", ANY, "dTLB-load-misses"),
    ("TLB_IM", ANY, "iTLB-load-misses"),
    ("TLB_TL", ANY, "PAPI_TLB_DM PAPI_TLB_IM"),

    ("STL_ICY", ANY, "stalled-cycles-frontend"),

    // Retired arithmetic. From the lowest bit, the mask has doubles and then singles that are scalar, and
    // of 128, 256 and 512 bits. Kinds with equally many numbers share a counter.
    ("DP_OPS", Some(Avx512), "r1c7 2*r4c7 4*r10c7 8*r40c7"),
    ("DP_OPS", Some(Broadwell), "r1c7 2*r4c7 4*r10c7"),
    ("SP_OPS", Some(Avx512), "r2c7 4*r8c7 8*r20c7 16*r80c7"),
    ("SP_OPS", Some(Broadwell), "r2c7 4*r8c7 8*r20c7"),
    ("FP_OPS", Some(Avx512), "r3c7 2*r4c7 4*r18c7 8*r60c7 16*r80c7"),
    ("FP_OPS", Some(Broadwell), "r3c7 2*r4c7 4*r18c7 8*r20c7"),
    ("VEC_DP", Some(Avx512), "r54c7"),
    ("VEC_DP", Some(Broadwell), "r14c7"),
    ("VEC_SP", Some(Avx512), "ra8c7"),
    ("VEC_SP", Some(Broadwell), "r28c7"),
    // Retired SSE and AVX operations by kind, and retired x87, MMX and SSE instructions.
    ("FP_OPS", Some(Zen), "rf03"),
    ("FAD_INS", Some(Zen), "r103"),
    ("FML_INS", Some(Zen), "r203"),
    ("FP_INS", Some(Zen), "r7cb"),
    // Retired vector operations. Earlier generations cannot tell them from scalar SSE and AVX.
    ("VEC_INS", Some(Zen4), "rf00a"),
];
