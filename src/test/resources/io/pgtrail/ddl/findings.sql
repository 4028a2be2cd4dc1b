-- What seeds of Migration have found, in the fewest steps. A step begins with its session, and ends with an SQLSTATE
-- if it is to fail. A line that begins with a version ends the case on older servers.

-- @commandsBesideALockedTable
a: CREATE TABLE public.t (id int PRIMARY KEY, a int DEFAULT 1 CHECK (a > 0)); CREATE INDEX i ON public.t (a); CREATE VIEW public.v AS TABLE public.t
a: BEGIN; ALTER VIEW public.v OWNER TO bob
b: BEGIN; LOCK public.t
a: GRANT UPDATE ON ALL TABLES IN SCHEMA public TO alice; ALTER VIEW public.v RENAME TO w; ALTER INDEX public.i RENAME TO j; COMMIT
b: ALTER TABLE public.t ALTER a SET DEFAULT 2; COMMIT

-- @whatAnOpenCommandNamesIsRenamed
a: CREATE TYPE public.e AS ENUM ('x'); CREATE TABLE public.p (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE public.c PARTITION OF public.p DEFAULT
a: BEGIN; CREATE FUNCTION public.f(public.p) RETURNS int RETURN 1; CREATE TABLE public.t (v public.e); ALTER TABLE public.c SET (fillfactor = 50)
b: ALTER TYPE public.e RENAME TO d; ALTER TABLE public.p RENAME TO q
a: COMMIT

-- @aFunctionIsCalledAsATableIs
a: CREATE FUNCTION public.t() RETURNS int RETURN 1; CREATE TABLE public.t (id int PRIMARY KEY DEFAULT public.t())
a: ALTER FUNCTION public.t RENAME TO f; ALTER TABLE public.t ADD a int; INSERT INTO public.t DEFAULT VALUES

-- @aPartitionIsRenamed
a: CREATE TABLE public.p (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE public.c PARTITION OF public.p DEFAULT
a: ALTER TABLE public.c RENAME TO d; COMMENT ON INDEX public.c_pkey IS 'key'; INSERT INTO public.p VALUES (1)

-- @anOldSnapshotAltersYoungerObjects
a: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
b: CREATE TABLE public.t (id int PRIMARY KEY, a int, b int); CREATE INDEX i ON public.t (a); CREATE TYPE public.e AS ENUM ('x'); CREATE VIEW public.v AS SELECT 1 AS n
a: ALTER TABLE public.t RENAME a TO c; ALTER TABLE public.t DROP b; INSERT INTO public.t VALUES (1, 2); COMMENT ON TABLE public.t IS 'young'
a: ALTER INDEX public.i RENAME TO j; ALTER TYPE public.e ADD VALUE 'y'; ALTER VIEW public.v RENAME TO w; COMMIT

-- @optionsThatOnlyACreationTakes
a: CREATE TABLE public.p (id int GENERATED ALWAYS AS IDENTITY, UNIQUE (id) WITH (fillfactor = 80) DEFERRABLE) PARTITION BY LIST (id)
a: ALTER SEQUENCE public.p_id_seq AS bigint; CREATE TABLE public.t (LIKE public.p INCLUDING ALL)

-- @aGrantAfterASchemasRenameMissesADrop
a: CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY, a int); CREATE TABLE s.u (id int PRIMARY KEY, a int DEFAULT 1); CREATE TABLE s.c () INHERITS (s.u)
a: BEGIN; ALTER SCHEMA s RENAME TO r; GRANT SELECT ON ALL TABLES IN SCHEMA r TO alice
b: ALTER TABLE s.t DROP a
a: COMMIT
a: ALTER TABLE r.u DROP a, ADD a text DEFAULT 'x'

-- @aViewGetsADefaultBesideItsLockedTable
a: CREATE TABLE public.t (id int PRIMARY KEY); CREATE VIEW public.v AS TABLE public.t
b: BEGIN; LOCK public.t
a: ALTER VIEW public.v ALTER id SET DEFAULT 7
b: COMMIT

-- @anOldSnapshotShowsWhatIsDroppedOrRenamed
a: CREATE TABLE public.t (id int PRIMARY KEY, a int UNIQUE); CREATE TEXT SEARCH CONFIGURATION public.c (parser = default)
a: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
b: ALTER TABLE public.t DROP a; ALTER TEXT SEARCH CONFIGURATION public.c RENAME TO d
a: ALTER TABLE public.t ADD CHECK (id > 0); ALTER TEXT SEARCH CONFIGURATION public.d ADD MAPPING FOR word WITH simple; COMMIT

-- @aMultirangeIsRenamed
a: CREATE TYPE public.r AS RANGE (subtype = int); ALTER TYPE public.r_multirange RENAME TO m

-- @truncateCascadesToAPartitionedTable
a: CREATE TABLE public.t (id int PRIMARY KEY); CREATE TABLE public.p (id int REFERENCES public.t) PARTITION BY LIST (id); INSERT INTO public.t VALUES (1)
a: TRUNCATE public.t CASCADE

-- @anOldSnapshotPublishesBesideALockedTable
a: CREATE TABLE public.t (id int PRIMARY KEY)
b: BEGIN; LOCK public.t
a: BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE UNLOGGED TABLE public.u (id int PRIMARY KEY); ALTER TABLE public.u SET LOGGED; INSERT INTO public.u VALUES (1); COMMIT
b: COMMIT

-- @anOldSnapshotRewritesOtherColumnsThanItSees
a: CREATE TABLE public.t (id int PRIMARY KEY, a int); INSERT INTO public.t VALUES (1, 2)
a: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
b: ALTER TABLE public.t DROP a, ADD b int; UPDATE public.t SET b = 3
a: ALTER TABLE public.t ADD a serial; COMMIT

-- @anOldSnapshotChangesAnOwner
a: CREATE TABLE public.t (id int PRIMARY KEY, a serial)
b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1
a: GRANT SELECT ON public.t TO PUBLIC
b: ALTER TABLE public.t OWNER TO alice; COMMIT

-- @aTableLeavesThePublicationThatAnotherWouldJoin
18: virtual columns
a: CREATE TABLE public.t (id int PRIMARY KEY, a int GENERATED ALWAYS AS (id + 1) VIRTUAL)
a: BEGIN; ALTER TABLE public.t DROP CONSTRAINT t_pkey
b: CREATE TABLE public.u (id int PRIMARY KEY)
a: COMMIT

-- @aTypeChangeMakesAPartitionsNotNullInvalid
18: NOT NULL constraints
a: CREATE TABLE public.p (id int PRIMARY KEY, b text) PARTITION BY LIST (id); ALTER TABLE public.p ADD NOT NULL b NOT VALID
a: CREATE TABLE public.c PARTITION OF public.p DEFAULT; ALTER TABLE public.p ALTER b TYPE int USING id

-- @aParentGetsAColumnThatOneChildHas
a: CREATE TABLE public.p (id int); CREATE TABLE public.c (a int) INHERITS (public.p); CREATE TABLE public.d () INHERITS (public.p); INSERT INTO public.d VALUES (1)
a: ALTER TABLE public.p ADD a int DEFAULT 10; ALTER TABLE public.p ADD b int DEFAULT current_setting('app.luck')::int

-- @aParentDropsAColumnThatItsChildInheritsTwice
a: CREATE TABLE public.p (id int, a int); CREATE TABLE public.q (a int); CREATE TABLE public.c () INHERITS (public.p, public.q); CREATE TABLE public.d () INHERITS (public.p)
a: ALTER TABLE public.p DROP a

-- @aTableIsRenamedBesideACommandOnItsIndex
a: CREATE TABLE public.t (id int PRIMARY KEY)
a: BEGIN; ALTER INDEX public.t_pkey SET (fillfactor = 70)
b: ALTER TABLE public.t RENAME TO u
a: COMMIT; INSERT INTO public.u VALUES (1)

-- @aParentDropsASerialColumn
a: CREATE TABLE public.p (id int, a serial); CREATE TABLE public.c () INHERITS (public.p)
a: ALTER TABLE public.p DROP a

-- @aTypedTablesKeyIsRenamed
a: CREATE TYPE public.c AS (id int); CREATE TABLE public.t OF public.c (PRIMARY KEY (id))
a: ALTER INDEX public.t_pkey RENAME TO renamed

-- @aDomainsNotNullIsRenamed
18: NOT NULL constraints
a: CREATE DOMAIN public.d AS text; ALTER DOMAIN public.d SET NOT NULL; CREATE DOMAIN public.e AS int CONSTRAINT named NOT NULL
a: ALTER DOMAIN public.d RENAME CONSTRAINT d_not_null TO renamed; COMMENT ON CONSTRAINT named ON DOMAIN public.e IS 'kept'

-- @aTableWithoutPartitionsRefersToOneThatAwaitsItsLoad
a: CREATE TABLE public.p (id int PRIMARY KEY) PARTITION BY HASH (id)
a: BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE UNLOGGED TABLE public.t (id int PRIMARY KEY); INSERT INTO public.t VALUES (1); ALTER TABLE public.t SET LOGGED; COMMIT
a: ALTER TABLE public.p ADD FOREIGN KEY (id) REFERENCES public.t

-- @aPartitionGetsAnExpressionOfItsOwn
17: SET EXPRESSION
a: CREATE TABLE public.p (id int PRIMARY KEY, a int GENERATED ALWAYS AS (id * 2) STORED) PARTITION BY LIST (id); CREATE TABLE public.c PARTITION OF public.p DEFAULT
a: INSERT INTO public.p VALUES (1); ALTER TABLE public.p ALTER a SET EXPRESSION AS (id + 1); ALTER TABLE public.c ALTER a SET EXPRESSION AS (id + 12)

-- @anOldSnapshotRetypesAKey
a: CREATE TABLE public.t (id int PRIMARY KEY, a int); INSERT INTO public.t VALUES (1, 1)
a: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
b: GRANT SELECT ON public.t TO alice
a: ALTER TABLE public.t ALTER id TYPE bigint; COMMIT
a: ALTER TABLE public.t ADD b int

-- @onlyAPartitionedTableDropsItsNotNull
18: NOT NULL constraints
a: CREATE TABLE public.p (id int NOT NULL) PARTITION BY LIST (id); CREATE TABLE public.c PARTITION OF public.p DEFAULT
a: ALTER TABLE ONLY public.p ALTER id DROP NOT NULL

-- @anOldSnapshotMakesASerialInARenamedSchema
a: CREATE SCHEMA old
a: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
b: ALTER SCHEMA old RENAME TO new
a: CREATE TABLE new.t (id int PRIMARY KEY, a serial); COMMIT

-- @anOldSnapshotAddsAColumnAboveAYoungerPartition
a: CREATE TABLE public.p (id int PRIMARY KEY) PARTITION BY LIST (id)
a: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
b: CREATE TABLE public.c PARTITION OF public.p DEFAULT; INSERT INTO public.p VALUES (1)
a: ALTER TABLE public.p ADD a int DEFAULT 7; COMMIT
a: ALTER TABLE public.p DETACH PARTITION public.c
