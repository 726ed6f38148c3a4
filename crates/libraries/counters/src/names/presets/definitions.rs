//! How presets are counted.

use crate::names::processor::Processor::{self, Intel, Zen};

const ANY: Option<Processor> = None;

/// A preset, the processors that the row is for, and a sum of events. The first row whose events
/// all have names here is used; the kernel's generic events come last, and serve unknown processors.
/// Zen's events are raw, since its generations share them and libpfm4 lags behind.
#[rustfmt::skip]
pub const DEFINITIONS: &[(&str, Option<Processor>, &str)] = &[
    ("TOT_CYC", ANY, "cycles"),
    ("TOT_INS", ANY, "instructions"),
    ("REF_CYC", ANY, "ref-cycles"),

    ("BR_INS", ANY, "branches"),
    ("BR_MSP", ANY, "branch-misses"),
    ("BR_PRC", Some(Intel), "PAPI_BR_CN -1*branch-misses"),
    ("BR_PRC", Some(Zen), "PAPI_BR_CN -1*branch-misses"),
    ("BR_PRC", ANY, "branches -1*branch-misses"),
    ("BR_CN", Some(Intel), "BR_INST_RETIRED:COND"),
    ("BR_CN", Some(Intel), "BR_INST_RETIRED:CONDITIONAL"),
    // Retired conditional branches, and retired taken branches of any kind.
    ("BR_CN", Some(Zen), "rd1"),
    ("BR_NTK", Some(Zen), "branches -1*rc4"),
    ("BR_NTK", Some(Intel), "BR_INST_RETIRED:COND_NTAKEN"),
    ("BR_NTK", Some(Intel), "BR_INST_RETIRED:NOT_TAKEN"),
    ("BR_TKN", ANY, "PAPI_BR_CN -1*PAPI_BR_NTK"),
    ("BR_UCN", ANY, "branches -1*PAPI_BR_CN"),

    ("LD_INS", Some(Intel), "MEM_INST_RETIRED:ALL_LOADS"),
    ("LD_INS", Some(Intel), "MEM_UOPS_RETIRED:ALL_LOADS"),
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
    // On x86 and Arm, the kernel maps this to all refills, those for stores included.
    ("L1_DCM", ANY, "L1-dcache-load-misses"),
    ("L1_DCH", ANY, "PAPI_L1_DCA -1*PAPI_L1_DCM"),
    ("L1_ICM", ANY, "L1-icache-load-misses"),
    ("L1_ICA", ANY, "L1-icache-loads"),
    ("L1_TCM", ANY, "PAPI_L1_DCM PAPI_L1_ICM"),
    ("L1_LDM", Some(Intel), "L2_RQSTS:ALL_DEMAND_DATA_RD"),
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
    ("L2_ICM", Some(Intel), "L2_RQSTS:CODE_RD_MISS"),
    ("L2_ICH", Some(Intel), "L2_RQSTS:CODE_RD_HIT"),
    ("L2_ICA", Some(Intel), "L2_RQSTS:ALL_CODE_RD"),
    ("L2_DCM", Some(Intel), "cache-references -1*PAPI_L2_ICM"),
    ("L2_DCR", Some(Intel), "L2_RQSTS:ALL_DEMAND_DATA_RD"),
    ("L2_DCW", Some(Intel), "L2_RQSTS:ALL_RFO"),
    ("L2_DCA", Some(Intel), "PAPI_L2_DCR PAPI_L2_DCW"),
    ("L2_LDM", Some(Intel), "L2_RQSTS:DEMAND_DATA_RD_MISS"),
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

    ("DP_OPS", Some(Intel), "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE 2*FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE \
        4*FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE 8*FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE"),
    ("DP_OPS", Some(Intel), "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE 2*FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE \
        4*FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE"),
    ("SP_OPS", Some(Intel), "FP_ARITH_INST_RETIRED:SCALAR_SINGLE 4*FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE \
        8*FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE 16*FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE"),
    ("SP_OPS", Some(Intel), "FP_ARITH_INST_RETIRED:SCALAR_SINGLE 4*FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE \
        8*FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE"),
    ("VEC_DP", Some(Intel), "FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE \
        FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE"),
    ("VEC_DP", Some(Intel), "FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE \
        FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE"),
    ("VEC_SP", Some(Intel), "FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE \
        FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE"),
    ("VEC_SP", Some(Intel), "FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE \
        FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE"),
    ("FP_OPS", Some(Intel), "PAPI_DP_OPS PAPI_SP_OPS"),
    // Retired SSE and AVX operations by kind, and retired x87, MMX and SSE instructions.
    ("FP_OPS", Some(Zen), "rf03"),
    ("FAD_INS", Some(Zen), "r103"),
    ("FML_INS", Some(Zen), "r203"),
    ("FP_INS", Some(Zen), "r7cb"),
    ("VEC_INS", Some(Zen), "r4cb"),
];
