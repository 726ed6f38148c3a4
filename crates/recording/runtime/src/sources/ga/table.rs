// The functions of Global Arrays that are wrapped. The command's build script reads this too, for
// the link flags, so it is a call of a macro that each reader defines.

functions! {
    C, Patch(Shape::Whole) => NGA_Get NGA_Put NGA_Acc;
    C64, Patch(Shape::Whole) => NGA_Get64 NGA_Put64 NGA_Acc64;
    Fortran, Patch(Shape::Whole) => nga_get_ nga_put_ nga_acc_;
    Fortran2d, Patch(Shape::Whole) => ga_get_ ga_put_ ga_acc_;

    C, Started(5) => NGA_NbGet NGA_NbPut;
    C, Started(6) => NGA_NbAcc;
    C64, Started(5) => NGA_NbGet64 NGA_NbPut64;
    C64, Started(6) => NGA_NbAcc64;
    Fortran, Started(5) => nga_nbget_ nga_nbput_;
    Fortran, Started(6) => nga_nbacc_;
    Fortran2d, Started(7) => ga_nbget_ ga_nbput_;
    Fortran2d, Started(8) => ga_nbacc_;
    Fortran, Started(8) => nga_nbput_notify_;
    C, Wait => NGA_NbWait NGA_NbTest;
    Fortran, Wait => ga_nbwait_ nga_nbwait_ ga_nbtest_ nga_nbtest_ nga_nbwait_notify_;

    C, Field(None) => NGA_Get_field NGA_Put_field;
    C, Field(Some(7)) => NGA_Nbget_field NGA_Nbput_field;
    Fortran, Field(None) => nga_get_field_ nga_put_field_;
    Fortran, Field(Some(7)) => nga_nbget_field_ nga_nbput_field_;

    C, GetGhosts(None) => NGA_Get_ghost_block NGA_Get_ghost_block64;
    C, GetGhosts(Some(2)) => NGA_NbGet_ghost_dir NGA_NbGet_ghost_dir64;
    C, GetGhosts(Some(1)) => NGA_Update_ghosts_nb;
    C, UpdateGhosts => GA_Update_ghosts NGA_Update_ghosts NGA_Update_ghost_dir;
    Fortran, GetGhosts(None) => nga_get_ghost_block_;
    Fortran, GetGhosts(Some(2)) => nga_nbget_ghost_dir_;
    Fortran, GetGhosts(Some(1)) => nga_update_ghosts_nb_;
    Fortran, UpdateGhosts =>
        ga_update_ghosts_ ga_update1_ghosts_ ga_update2_ghosts_ ga_update3_ghosts_ ga_update4_ghosts_
        ga_update44_ghosts_ ga_update5_ghosts_ ga_update55_ghosts_ ga_update6_ghosts_ ga_update7_ghosts_
        nga_update_ghosts_ nga_update1_ghosts_ nga_update2_ghosts_ nga_update3_ghosts_ nga_update4_ghosts_
        nga_update44_ghosts_ nga_update5_ghosts_ nga_update55_ghosts_ nga_update6_ghosts_
        nga_update7_ghosts_ nga_update_ghost_dir_;

    C, Patch(Shape::Strided) => NGA_Strided_get NGA_Strided_put NGA_Strided_acc;
    C64, Patch(Shape::Strided) => NGA_Strided_get64 NGA_Strided_put64 NGA_Strided_acc64;
    Fortran, Patch(Shape::Strided) => nga_strided_get_ nga_strided_put_ nga_strided_acc_;
    C, Patch(Shape::Periodic) => NGA_Periodic_get NGA_Periodic_put NGA_Periodic_acc;
    C64, Patch(Shape::Periodic) => NGA_Periodic_get64 NGA_Periodic_put64 NGA_Periodic_acc64;
    Fortran, Patch(Shape::Periodic) => nga_periodic_get_ nga_periodic_put_ nga_periodic_acc_;

    C, Points(List::OfPointers) => NGA_Scatter NGA_Scatter_acc NGA_Gather;
    C64, Points(List::OfPointers) => NGA_Scatter64 NGA_Scatter_acc64 NGA_Gather64;
    C, Points(List::Flat) => NGA_Scatter_flat NGA_Scatter_acc_flat NGA_Gather_flat;
    C64, Points(List::Flat) => NGA_Scatter_flat64 NGA_Scatter_acc_flat64 NGA_Gather_flat64;
    Fortran, Points(List::Flat) => nga_scatter_ nga_scatter_acc_ nga_gather_;
    Fortran2d, Points(List::Flat) => ga_scatter_ ga_scatter_acc_ ga_gather_;

    C, Element => NGA_Read_inc;
    C64, Element => NGA_Read_inc64;
    Fortran, Element => nga_read_inc_;
    Fortran2d, Element => ga_read_inc_;

    C, Collective(0, Item::Bytes(0)) =>
        GA_Sync NGA_Sync GA_Pgroup_sync NGA_Pgroup_sync GA_Pgroup_split NGA_Pgroup_split
        GA_Pgroup_split_irreg NGA_Pgroup_split_irreg
        ga_sync_ nga_sync_ ga_pgroup_sync_ nga_pgroup_sync_ ga_pgroup_split_ nga_pgroup_split_
        ga_pgroup_split_irreg_ nga_pgroup_split_irreg_ ga_msg_sync_ nga_msg_sync_
        GA_Pgroup_create NGA_Pgroup_create GA_Pgroup_duplicate NGA_Pgroup_duplicate GA_Pgroup_destroy
        NGA_Pgroup_destroy ga_pgroup_create_ nga_pgroup_create_ ga_pgroup_duplicate_ nga_pgroup_duplicate_
        ga_pgroup_destroy_ nga_pgroup_destroy_;
    C, Collective(3, Item::TypeAt(1)) => GA_Pgroup_gop NGA_Pgroup_gop;
    C, Collective(1, Item::Bytes(1)) => GA_Brdcst;
    C, Collective(2, Item::Bytes(1)) => GA_Pgroup_brdcst;
    C, Collective(1, Item::Bytes(4)) => GA_Igop NGA_Igop GA_Fgop NGA_Fgop;
    C, Collective(1, Item::Bytes(8)) =>
        GA_Lgop NGA_Lgop GA_Llgop NGA_Llgop GA_Dgop NGA_Dgop GA_Cgop NGA_Cgop;
    C, Collective(1, Item::Bytes(16)) => GA_Zgop NGA_Zgop;
    C, Collective(2, Item::TypeAt(0)) => GA_Gop NGA_Gop;
    C, Collective(2, Item::Bytes(4)) => GA_Pgroup_igop NGA_Pgroup_igop GA_Pgroup_fgop NGA_Pgroup_fgop;
    C, Collective(2, Item::Bytes(8)) =>
        GA_Pgroup_lgop NGA_Pgroup_lgop GA_Pgroup_llgop NGA_Pgroup_llgop GA_Pgroup_dgop NGA_Pgroup_dgop
        GA_Pgroup_cgop NGA_Pgroup_cgop;
    C, Collective(2, Item::Bytes(16)) => GA_Pgroup_zgop NGA_Pgroup_zgop;
    Fortran, Collective(2, Item::Bytes(1)) => ga_brdcst_ nga_brdcst_;
    Fortran, Collective(3, Item::Bytes(1)) => ga_pgroup_brdcst_;
    Fortran, Collective(2, Item::Integer) => ga_igop_ nga_igop_;
    Fortran, Collective(2, Item::Bytes(4)) => ga_sgop_ nga_sgop_;
    Fortran, Collective(2, Item::Bytes(8)) => ga_dgop_ nga_dgop_ ga_cgop_ nga_cgop_;
    Fortran, Collective(2, Item::Bytes(16)) => ga_zgop_ nga_zgop_;
    Fortran, Collective(2, Item::TypeAt(0)) => ga_gop_ nga_gop_;
    Fortran, Collective(3, Item::Integer) => ga_pgroup_igop_ nga_pgroup_igop_;
    Fortran, Collective(3, Item::Bytes(4)) => ga_pgroup_sgop_ nga_pgroup_sgop_;
    Fortran, Collective(3, Item::Bytes(8)) => ga_pgroup_dgop_ nga_pgroup_dgop_ ga_pgroup_cgop_ nga_pgroup_cgop_;
    Fortran, Collective(3, Item::Bytes(16)) => ga_pgroup_zgop_ nga_pgroup_zgop_;
    Fortran, Collective(3, Item::TypeAt(1)) => ga_pgroup_gop_ nga_pgroup_gop_;

    C, Create(None) =>
        NGA_Create NGA_Create_config NGA_Create_irreg NGA_Create_irreg_config NGA_Create_ghosts
        NGA_Create_ghosts_config NGA_Create_ghosts_irreg NGA_Create_ghosts_irreg_config
        NGA_Create64 NGA_Create_config64 NGA_Create_irreg64 NGA_Create_irreg_config64 NGA_Create_ghosts64
        NGA_Create_ghosts_config64 NGA_Create_ghosts_irreg64 NGA_Create_ghosts_irreg_config64
        GA_Duplicate NGA_Duplicate;
    C, Create(Some(0)) => GA_Allocate NGA_Allocate GA_Overlay NGA_Overlay;
    Fortran, Create(Some(0)) => ga_allocate_ nga_allocate_ ga_overlay_ nga_overlay_;
    Fortran, Create(Some(1)) => ga_duplicate_ nga_duplicate_;
    Fortran, Create(Some(5)) => nga_create_;
    Fortran, Create(Some(6)) => ga_create_ nga_create_config_ nga_create_irreg_ nga_create_ghosts_;
    Fortran, Create(Some(7)) => nga_create_irreg_config_ nga_create_ghosts_config_ nga_create_ghosts_irreg_;
    Fortran, Create(Some(8)) => ga_create_irreg_ nga_create_ghosts_irreg_config_;
    C, Destroy => GA_Destroy NGA_Destroy GA_Deallocate NGA_Deallocate;
    Fortran, Destroy => ga_destroy_ nga_destroy_ ga_deallocate_ nga_deallocate_;

    C, Register => NGA_Register_type;
    Fortran, Register => nga_register_type_;

    // The first few change an array. The solvers are written in Fortran, and call the functions above for themselves.
    C, Opaque =>
        GA_Set_array_name NGA_Set_array_name ga_set_array_name_ nga_set_array_name_
        GA_Set_property NGA_Set_property GA_Unset_property NGA_Unset_property
        ga_set_property_ nga_set_property_ ga_unset_property_ nga_unset_property_
        GA_Diag GA_Diag_reuse GA_Diag_seq GA_Diag_std GA_Diag_std_seq GA_Solve GA_Llt_solve GA_Lu_solve
        GA_Spd_invert ga_diag_ ga_diag_reuse_ ga_diag_seq_ ga_diag_std_ ga_diag_std_seq_ ga_solve_
        nga_solve_ ga_llt_solve_ nga_llt_solve_ ga_lu_solve_ ga_spd_invert_ nga_spd_invert_ ga_cholesky_
        ga_llt_f_ ga_llt_i_ ga_llt_s_ ga_pdsyev_ ga_pdsyevd_ ga_pdsyevr_ ga_pdsyevx_ ga_pdsygv_
        ga_pzheevd_ ga_pzheevr_;

    // These are asked, and not wrapped.
    ? GA_Valid_handle NGA_Inquire64 GA_Inquire_name GA_Total_blocks GA_Get_pgroup GA_Pgroup_nodeid
        NGA_Distribution64 GAsizeof pnga_type_f2c
}
