package io.pgtrail.tools;

import java.util.ArrayList;
import java.util.List;

/**
 * Accounts for the columns of the system catalogs that the descriptions of objects do not read by
 * name. {@code CatalogColumnsIT} fails for any other, and the manual lists what is left out.
 */
final class CatalogColumns {
  /**
   * @param columns separated by blanks: a catalog, followed by its columns unless all are meant
   */
  record Entry(String what, String reason, String columns) {
    /** Returns each as {@code catalog.column}, or as {@code catalog.*}. */
    List<String> names() {
      List<String> names = new ArrayList<>();
      String catalog = "";
      for (String word : columns.split(" ", -1)) {
        if (word.startsWith("pg_")) {
          catalog = word;
          names.add(catalog + ".*");
        } else {
          names.remove(catalog + ".*");
          names.add(catalog + "." + word);
        }
      }
      return names;
    }
  }

  /** The descriptions get these from a function of the server's, which stands as the reason. */
  static final List<Entry> READ_BY_FUNCTIONS =
      List.of(
          new Entry("Comments", "obj_description", "pg_description"),
          new Entry(
              "Constraints",
              "pg_get_constraintdef",
              "pg_constraint conenforced confrelid confupdtype confdeltype confmatchtype conperiod confkey confdelsetcols conexclop conbin"),
          new Entry(
              "Indexes",
              "pg_get_indexdef",
              "pg_index indnatts indnkeyatts indnullsnotdistinct indkey indcollation indclass indoption indexprs indpred"),
          new Entry(
              "Partition keys",
              "pg_get_partkeydef",
              "pg_partitioned_table partrelid partstrat partnatts partdefid partattrs partclass partcollation partexprs"),
          new Entry(
              "Functions",
              "pg_get_functiondef",
              "pg_proc prolang procost prorows provariadic prosupport prosecdef proleakproof proisstrict proretset provolatile pronargs pronargdefaults prorettype proallargtypes proargmodes proargnames proargdefaults protrftypes prosrc probin prosqlbody proconfig"),
          new Entry(
              "Direct arguments of aggregates",
              "pg_get_function_arguments",
              "pg_aggregate aggnumdirectargs"),
          new Entry(
              "Statistics objects",
              "pg_get_statisticsobjdef",
              "pg_statistic_ext stxkeys stxkind stxexprs"),
          new Entry(
              "Triggers",
              "pg_get_triggerdef",
              "pg_trigger tgconstrrelid tgconstraint tgdeferrable tginitdeferred tgnargs tgoldtable tgnewtable"));

  static final List<Entry> LEFT_OUT =
      List.of(
          new Entry(
              "Roles, databases, tablespaces, and their settings",
              "They belong to the whole server, and fire no event trigger.",
              "pg_authid pg_auth_members pg_database pg_db_role_setting pg_tablespace pg_parameter_acl pg_shdepend pg_shdescription"),
          new Entry(
              "The tablespace of a table or index",
              "The target has disks of its own.",
              "pg_class reltablespace"),
          new Entry(
              "Publications, subscriptions and event triggers",
              "They would act a second time on the target.",
              "pg_publication pg_publication_rel pg_publication_namespace pg_subscription pg_subscription_rel pg_replication_origin pg_event_trigger"),
          new Entry(
              "Foreign tables, servers, wrappers and user mappings",
              "They hold addresses and passwords, and have no rows to replicate.",
              "pg_foreign_table pg_foreign_server pg_foreign_data_wrapper pg_user_mapping pg_attribute attfdwoptions"),
          new Entry(
              "Base types, canonical functions of ranges, access methods, languages and transforms",
              "They need code in C. Install the extension that has them.",
              "pg_type typlen typbyval typispreferred typisdefined typdelim typsubscript typinput typoutput typreceive typsend typmodin typmodout typanalyze typalign typdefault pg_range rngcanonical pg_am pg_language pg_transform"),
          new Entry(
              "The constructors of a range",
              "The target makes them with the type.",
              "pg_range rngconstruct2 rngconstruct3 rngmltconstruct0 rngmltconstruct1 rngmltconstruct2"),
          new Entry(
              "The version of an extension, and what its script has set up",
              "The target installs the version that it has.",
              "pg_extension extrelocatable extversion extconfig extcondition pg_init_privs"),
          new Entry(
              "The version and encoding of a collation",
              "They come from the target's libraries and database.",
              "pg_collation collversion collencoding"),
          new Entry(
              "Security labels",
              "They mean something only to a provider that the server has loaded.",
              "pg_seclabel pg_shseclabel"),
          new Entry(
              "Large objects",
              "Logical decoding does not send them.",
              "pg_largeobject pg_largeobject_metadata"),
          new Entry(
              "Whether a materialized view is populated",
              "It is made without rows.",
              "pg_class relispopulated"),
          new Entry(
              "The planner's statistics",
              "ANALYZE gathers them on the target.",
              "pg_statistic pg_statistic_ext_data pg_class relpages reltuples relallvisible relallfrozen"),
          new Entry(
              "The declared dimensions of an array",
              "The server does not enforce them.",
              "pg_attribute attndims pg_type typndims"),
          new Entry(
              "Files, transaction ids, and the progress of concurrent commands",
              "They hold for one server only.",
              "pg_class relfilenode relrewrite relfrozenxid relminmxid pg_index indcheckxmin indisready indislive pg_inherits inhdetachpending"),
          new Entry(
              "What the server derives from an object's definition",
              "The target derives the same.",
              "pg_class reltype relhasindex relisshared relnatts relchecks relhasrules relhastriggers relispartition pg_attribute attlen attbyval attalign attcacheoff pg_type typarray "
                  + "pg_constraint conpfeqop conppeqop conffeqop pg_index indisprimary indisexclusion indimmediate pg_operator oprkind oprresult pg_amop amopfamily amopmethod pg_amproc amprocfamily pg_trigger tgconstrindid pg_depend objsubid"));

  private CatalogColumns() {}
}
