"""The public client: `connect`, and the Graph that it returns. Its collaborators do the work."""

import os
from dataclasses import fields
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

import neo4j
import pandas as pd
from propcache import cached_property

from trustgraph.client import connection
from trustgraph.client.base import ClientBase
from trustgraph.client.mutations import Mutator
from trustgraph.client.queries import ModelChoice, QueryRunner, Trust
from trustgraph.data.arguments import Values, to_path
from trustgraph.data.dataset import Dataset, Source
from trustgraph.data.ids import Id, Ids
from trustgraph.data.io.source_options import ReadKeywords
from trustgraph.errors import InputError
from trustgraph.graph_schema import GraphSchema, read_schema_file
from trustgraph.models.explanation import Explanation
from trustgraph.settings import DEFAULT_LIST_LENGTH, Method, NonThresholdChanges, SettingChanges, Settings, Where
from trustgraph.store.database import Database, to_dataframe
from trustgraph.store.snapshot import read_snapshot

if TYPE_CHECKING:
    from trustgraph.client.jobs import JobRunner
    from trustgraph.client.reports import LoadReport, PublishReport, RewireReport, RunReport
    from trustgraph.pictures import Picture


class LoadOptions(ReadKeywords, total=False):
    """The keywords of `tg.Dataset`, apart from `ratings` and `trust`."""

    users: Source
    items: Source
    likes: bool


class RunOptions(LoadOptions, SettingChanges, total=False):
    """The keywords of `tg.Dataset`, and the settings."""


def connect(
    uri: str | None = None, auth: connection.Auth = None, database: str | None = None,
    driver: neo4j.Driver | None = None, home: str | Path | None = None, *, create: bool = True, refresh: bool = True,
    schema: GraphSchema | str | os.PathLike[str] | None = None,
) -> "Graph":  # fmt: skip
    """Connect to a graph.

    With none of `uri`, `driver` and `home`, it uses NEO4J_URI if that is set, and otherwise the local server in
    TRUSTGRAPH_HOME or ./.trustgraph.

    Args:
        uri: The address of a Neo4j server, such as "neo4j://localhost:7687".
        auth: Its user name and password. By default NEO4J_USERNAME and NEO4J_PASSWORD.
        database: The database's name. By default NEO4J_DATABASE, or the server's default.
        driver: A driver of your own, which is left open, and cannot be used after a fork.
        home: The directory of a local server, which is started if it is not running.
        create: Whether to create a local server that does not exist.
        refresh: Whether a background thread keeps the models in use current.
        schema: An application's own labels, types and properties, or a TOML file with them. The first job stores
            it in the graph, and later clients may leave it out.

    Returns:
        The Graph, which is a context manager.

    Raises:
        InputError: If more than one of `uri`, `driver` and `home` is passed, or `uri` or `schema` is invalid.
        ServerError: If the server is unreachable, refuses the login, or cannot be started.
        GraphError: If the graph has a newer format than this release reads, or has stored another schema.
    """
    if sum(target is not None for target in (uri, driver, home)) > 1:
        raise InputError("Pass connect only one of uri, driver and home.")
    if not isinstance(schema, GraphSchema | None):
        schema = read_schema_file(to_path(schema, "schema"))
    if driver is not None:
        return Graph(connection.open_with_driver(driver, database), None, refresh, schema, closes_driver=False)
    if uri is None and (server := connection.get_local_server(home)):
        return Graph(connection.open_local(server, database, create), server.home, refresh, schema)
    name = database or os.environ.get("NEO4J_DATABASE") or None
    auth = auth or connection.get_environment_auth()
    return Graph(connection.open_at_uri(uri or os.environ["NEO4J_URI"], auth, name), None, refresh, schema)


class Graph:
    """A trust graph in Neo4j, as `tg.connect` returns it.

    One Graph may be shared by threads, and by the forked workers of a web server. An argument that takes ids takes
    one or many. Any method raises ServerError if Neo4j is unreachable, and one that reads the whole graph raises
    GraphError if the graph has invalid ids, ratings or weights. Results gain a `name` or `title` column where nodes
    have those properties.
    """

    def __init__(
        self,
        database: Database,
        home: Path | None,
        refresh: bool,
        schema: GraphSchema | None,
        closes_driver: bool = True,
    ) -> None:
        if schema:
            database.schema, database.is_schema_explicit = schema, True
        self._database = database
        self._client = ClientBase(database, home, refresh)
        self._queries = QueryRunner(self._client)
        self._mutations = Mutator(self._client)
        self._closes_driver = closes_driver

    @cached_property
    def _jobs(self) -> "JobRunner":
        from trustgraph.client.jobs import JobRunner  # a command that only queries does not wait for this import

        return JobRunner(self._client)

    def __repr__(self) -> str:
        return f"<Graph: {self.description}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close(wait=error is None)

    def close(self, wait: bool = True) -> None:
        """Close the connection. A local server keeps running.

        Args:
            wait: Whether to finish refreshing a stale saved model first.
        """
        try:
            self._client.models.close(wait)
        finally:
            if self._closes_driver:
                self._database.driver.close()

    @property
    def home(self) -> Path | None:
        """The local server's directory, or None for another server."""
        return self._client.home

    @property
    def description(self) -> str:
        """Which database this is, without credentials."""
        return self._database.description

    @property
    def settings(self) -> Settings:
        """The graph's active settings."""
        return self._client.read_settings()

    @property
    def schema(self) -> GraphSchema:
        """The names under which this client reads and writes the graph."""
        self._client.read_state()
        return self._database.schema

    @property
    def stale_model_names(self) -> list[str]:
        """The models that gave a result after the graph had changed, and have not been refreshed since."""
        return sorted(self._client.models.stale_model_names)

    # Jobs

    def load(
        self, ratings: Source | Dataset = None, trust: Source = None, *, sync: bool = False, force: bool = False,
        overwrite: bool = False, dry_run: bool = False, **options: Unpack[LoadOptions],
    ) -> "LoadReport":  # fmt: skip
        """Merge ratings and trust into the graph. A row that equals the last one loaded undoes no live write.

        Args:
            ratings: A path or DataFrame of ratings, or a whole Dataset.
            trust: A path or DataFrame of links.
            sync: Also remove the edges that a source gave before and no longer has.
            force: Let `sync` remove more than half of the ratings or links.
            overwrite: Let the sources win over live changes and later times, but not over `forget`.
            dry_run: Only report what would change.
            **options: `users`, `items` and the reading options, as for `tg.Dataset`.

        Returns:
            The counts of added, changed and removed edges, and of each kind of conflict.

        Raises:
            InputError: If a source is invalid or violates a constraint, or `sync` would remove more than half.
        """
        data = _read_sources(ratings, trust, dict(options))
        if data is None:
            raise InputError("There is nothing to load. Pass ratings, trust, users or items.")
        return self._jobs.load(data, sync=sync, force=force, overwrite=overwrite, dry_run=dry_run)

    def rewire(
        self, alpha: float | None = None, beta: float | None = None, *,
        dry_run: bool = False, in_place: bool = False, **settings: Unpack[NonThresholdChanges],
    ) -> "RewireReport":  # fmt: skip
        """Drop stated links between dissimilar users, and add links between similar ones. `restore` undoes it.

        TRUSTS stays as stated, and INFERRED_TRUST and DROPPED_TRUST are written beside it. The settings passed
        become the active ones.

        Args:
            alpha: Drop a stated link whose similarity is below this.
            beta: Add a link whose similarity is above this.
            dry_run: Only report what would change.
            in_place: Add and drop the TRUSTS edges themselves, in this job and later ones, until `restore`.
            **settings: Other settings, such as `min_shared` and `max_similar`.

        Returns:
            The dropped and added links, and their counts.

        Raises:
            InputError: If a setting is invalid.
        """
        thresholds = {name: value for name, value in (("alpha", alpha), ("beta", beta)) if value is not None}
        return self._jobs.rewire({**thresholds, **settings}, dry_run, in_place)

    def restore(self) -> pd.DataFrame:
        """Undo rewiring in either form, and end in-place mode.

        Returns:
            One row, with the numbers of dropped links `returned` and of added links `removed`.
        """
        return self._jobs.restore()

    def publish(
        self, n: int = DEFAULT_LIST_LENGTH, rating_model: ModelChoice = None, link_model: ModelChoice = None, *,
        where: Where | None = None, allow_shrink: bool = False, refit: bool = False,
    ) -> "PublishReport":  # fmt: skip
        """Write every user's best items as RECOMMENDED edges, and users to trust as PREDICTED_TRUST edges.

        Args:
            n: The length of each list.
            rating_model: "blend" (the default), "pearson", "trust", "uptrust", or a model.
            link_model: "blend" (the default), "rrmc", or a model.
            where: As for `recommend`. It becomes the graph's setting for later jobs, and `{}` removes that.
            allow_shrink: Replace the lists even if most of the ratings, links or eligible items are gone.
            refit: Fit the models from scratch and publish everyone's best lists. By default the blends are refreshed
                from their last fit, and a list that they score within 3% of the best one is kept.

        Returns:
            The models, and the numbers of edges.

        Raises:
            InputError: If a model is unknown, or `n` is invalid or would write too many edges.
            GraphError: If the data has shrunk by more than half since the last publish.
        """
        return self._jobs.publish(n, rating_model, link_model, _to_changes(where), allow_shrink, refit)

    def run(
        self, ratings: Source | Dataset = None, trust: Source = None, *, method: str = Method.blend,
        n: int = DEFAULT_LIST_LENGTH, sync: bool = False, force: bool = False, overwrite: bool = False,
        in_place: bool = False, where: Where | None = None, allow_shrink: bool = False, refit: bool = False,
        **options: Unpack[RunOptions],
    ) -> "RunReport":  # fmt: skip
        """Load any sources, rewire and publish, as one job.

        Args:
            ratings: A path or DataFrame of ratings, or a whole Dataset.
            trust: A path or DataFrame of links.
            method: "blend" publishes RatingBlend and LinkBlend, and "papers" TrustKNN and RRMC.
            n: The length of each published list.
            sync: As for `load`.
            force: As for `load`.
            overwrite: As for `load`.
            in_place: As for `rewire`.
            where: As for `publish`.
            allow_shrink: As for `publish`.
            refit: As for `publish`.
            **options: Any settings, and the options of `load`. `likes=True` also states that the graph's RATED
                edges are likes, whatever properties they have.

        Returns:
            The reports of the three stages.

        Raises:
            InputError: If a source, an option or a setting is invalid, or the graph is empty.
            GraphError: If the schema matches nothing, or the data has shrunk by more than half.
        """
        reading: dict[str, Any] = dict(options)
        changes = {setting.name: reading.pop(setting.name) for setting in fields(Settings) if setting.name in reading}
        data = _read_sources(ratings, trust, reading)
        return self._jobs.run(
            data, changes | _to_changes(where), method=method, n=n, sync=sync, force=force, overwrite=overwrite,
            in_place=in_place, allow_shrink=allow_shrink, refit=refit,
            likes=data.likes if data and len(data.rated) else bool(reading.get("likes")),
        )  # fmt: skip

    def configure(self, *, where: Where | None = None, **settings: Unpack[SettingChanges]) -> Settings:
        """Change the graph's active settings. Effective trust follows at the next `rewire`.

        Args:
            where: The filter for the items that jobs publish. `{}` removes it.
            **settings: New values for fields of Settings.

        Returns:
            The active settings.

        Raises:
            InputError: If a setting is unknown or invalid.
        """
        return self._jobs.configure({**settings, **_to_changes(where)})

    def fit(self) -> None:
        """Fit the default models from scratch and save them, so that no later query waits for that."""
        self._jobs.fit()

    def refresh(self, model: ModelChoice) -> None:
        """Bring a saved model up to date now, unless another process is about to.

        Args:
            model: A model or its name.

        Raises:
            InputError: If the model is unknown.
        """
        self._queries.refresh_model(model)

    def reset(self, everything: bool = False) -> None:
        """Restore the stated links, and remove all that trustgraph added, the tombstones of `forget` too.

        Args:
            everything: Also delete all ratings and links, and each user or item with no other label or edge.

        Raises:
            InputError: If `everything` is set under an application's schema.
        """
        self._jobs.reset(everything)

    def export(self, folder: str | Path, format: str = "csv", *, overwrite: bool = False) -> pd.DataFrame:
        """Write the ratings, stated trust, attributes and published lists to files.

        Args:
            folder: The output directory.
            format: "csv" or "parquet".
            overwrite: Replace files that exist.

        Returns:
            A row for each file: file, rows.

        Raises:
            InputError: If `format` is unknown, or a file exists or cannot be written.
        """
        return self._jobs.export(to_path(folder, "folder"), format, overwrite)

    def status(self) -> dict[str, Any]:
        """Describe the graph and its jobs.

        Returns:
            The counts of nodes and edges, the settings, `in_place`, the `running` job, the `unfinished` jobs, and
            when the models were `fitted` and the lists `published`.
        """
        return self._jobs.read_status()

    # Mutations

    def rate(self, user: Ids, item: Ids, rating: Values | None = None) -> None:
        """State or change ratings, in one transaction. New users and items are created.

        Args:
            user: Who rates.
            item: What is rated.
            rating: One number, or one for each pair. Leave it out in a graph of likes.

        Raises:
            InputError: If an argument is invalid, or likes and ratings would be mixed.
        """
        self._mutations.rate(user, item, rating)

    def unrate(self, user: Ids, item: Ids) -> int:
        """Withdraw ratings, so that no earlier row of a file brings them back.

        Args:
            user: Who rated.
            item: What was rated.

        Returns:
            The number of ratings removed.

        Raises:
            InputError: If an id is invalid.
        """
        return self._mutations.unrate(user, item)

    def trust(self, truster: Ids, trustee: Ids, weight: Values | None = None) -> None:
        """State trust. It replaces distrust, brings back a dropped link, and makes an added link a stated one.

        Args:
            truster: Who trusts.
            trustee: Who is trusted.
            weight: A positive number, or one for each pair. By default a link keeps the weight that it has.

        Raises:
            InputError: If an id or weight is invalid, or a user would trust themselves.
        """
        self._mutations.trust(truster, trustee, weight)

    def distrust(self, truster: Ids, trustee: Ids, weight: Values | None = None) -> None:
        """State distrust. It replaces trust, and keeps rewiring from adding the link.

        Args:
            truster: Who distrusts.
            trustee: Who is distrusted.
            weight: A nonzero number, or one for each pair. It is stored as negative.

        Raises:
            InputError: If an id or weight is invalid, or a user would distrust themselves.
        """
        self._mutations.distrust(truster, trustee, weight)

    def untrust(self, truster: Ids, trustee: Ids) -> int:
        """Withdraw trust or distrust, dropped or not, so that no earlier row of a file brings it back.

        Args:
            truster: Who stated the link.
            trustee: About whom.

        Returns:
            The number of links removed.

        Raises:
            InputError: If an id is invalid.
        """
        return self._mutations.untrust(truster, trustee)

    def forget(self, user: Ids) -> int:
        """Erase users' ratings, links and derived edges, and the saved models. Their rows in files are then blocked.

        The node is deleted too, unless it has another label or an edge of the application's. An unknown id changes
        nothing.

        Args:
            user: Whom to forget.

        Returns:
            The number of users found in the graph.

        Raises:
            InputError: If an id is invalid.
        """
        return self._mutations.forget(user)

    def remove_tombstone(self, user: Ids) -> int:
        """Let later loads add forgotten users again.

        Args:
            user: The ids that were passed to `forget`.

        Returns:
            The number of tombstones removed.

        Raises:
            InputError: If an id is invalid.
        """
        return self._mutations.remove_tombstone(user)

    # Queries

    def predict(self, users: Ids, items: Ids, *, model: ModelChoice = None) -> pd.DataFrame:
        """Predict ratings.

        Args:
            users: A user for each item, or one for all.
            items: An item for each user, or one for all.
            model: "blend" (the default), "pearson", "trust", "uptrust", or a model.

        Returns:
            A row for each pair, in order: user, item, rating, support, source. The blend adds low and high.

        Raises:
            InputError: If an argument is invalid, or the graph has no ratings.
        """
        return self._queries.predict(users, items, model)

    def recommend(
        self, users: Ids | None = None, n: int = DEFAULT_LIST_LENGTH, *,
        among: Ids | None = None, exclude: Ids | None = None, where: Where | None = None,
        include_rated: bool = False, model: ModelChoice = None,
    ) -> pd.DataFrame:  # fmt: skip
        """List the best items that each user has not rated.

        Args:
            users: For whom. By default everyone.
            n: The length of each list.
            among: The only items to consider.
            exclude: Items to leave out.
            where: Only items with these properties, such as `{"category": "Drama"}`. A list means any of its values.
            include_rated: Whether a list may contain items that its user has already rated or liked.
            model: "blend" (the default), "pearson", "trust", "uptrust", or a model.

        Returns:
            user, item, rank, score, rating, support, source.

        Raises:
            InputError: If an argument is invalid.
        """
        return self._queries.recommend(
            users, n, among=among, exclude=exclude, where=where, include_rated=include_rated, model=model
        )

    def suggest_trust(
        self, users: Ids | None = None, n: int = DEFAULT_LIST_LENGTH, *, model: ModelChoice = None
    ) -> pd.DataFrame:
        """List whom each user is most likely to trust next.

        Args:
            users: For whom. By default everyone.
            n: The length of each list.
            model: "blend" (the default), "rrmc", or a model.

        Returns:
            truster, trustee, rank, score.

        Raises:
            InputError: If an argument is invalid.
        """
        return self._queries.suggest_trust(users, n, model)

    def score(self, trusters: Ids, trustees: Ids, *, model: ModelChoice = None) -> pd.DataFrame:
        """Score how likely each link is.

        Args:
            trusters: A truster for each trustee, or one for all.
            trustees: A trustee for each truster, or one for all.
            model: "blend" (the default), "rrmc", or a model.

        Returns:
            truster, trustee, score, source. The source is "fallback" where the model does not know a user.

        Raises:
            InputError: If an argument is invalid.
        """
        return self._queries.score_links(trusters, trustees, model, by_sign=False)

    def predict_sign(self, trusters: Ids, trustees: Ids, *, model: ModelChoice = None) -> pd.DataFrame:
        """Score how likely each link, if there is one, is trust rather than distrust.

        Args:
            trusters: A truster for each trustee, or one for all.
            trustees: A trustee for each truster, or one for all.
            model: "blend" (the default), "rrmc", or a model.

        Returns:
            truster, trustee, score, source. The source is "fallback" where the model does not know a user.

        Raises:
            InputError: If an argument is invalid.
        """
        return self._queries.score_links(trusters, trustees, model, by_sign=True)

    def explain(
        self, user: Id, item: Id | None = None, *, trustee: Id | None = None, model: ModelChoice = None
    ) -> Explanation:
        """Show the users behind a predicted rating, or behind the score of a link.

        Args:
            user: Whose prediction.
            item: The rated item, to explain a rating.
            trustee: The other user, to explain a link.
            model: A model or its name. By default the blend.

        Returns:
            The Explanation, with a sentence and a table of contributors.

        Raises:
            InputError: Unless exactly one of `item` and `trustee` is passed.
        """
        return self._queries.explain(user, item, trustee, model)

    def similar_users(self, users: Ids | None = None, n: int = DEFAULT_LIST_LENGTH) -> pd.DataFrame:
        """List who rates most like each user.

        Args:
            users: For whom. By default everyone.
            n: The length of each list.

        Returns:
            user, similar, rank, similarity, shared.

        Raises:
            NotFoundError: If a user is not in the graph.
        """
        return self._queries.find_similar_users(users, n)

    def similar_items(
        self, items: Ids | None = None, n: int = DEFAULT_LIST_LENGTH, *, where: Where | None = None
    ) -> pd.DataFrame:
        """List what is rated most like each item.

        Args:
            items: For which items. By default all.
            n: The length of each list.
            where: List only items with these properties, as for `recommend`.

        Returns:
            item, similar, rank, similarity, shared.

        Raises:
            InputError: If an argument is invalid.
        """
        return self._queries.find_similar_items(items, n, where)

    def reputation(self, seeds: Ids | None = None, method: str = "resistant") -> pd.DataFrame:
        """Score every user by EigenTrust over stated trust and distrust.

        Args:
            seeds: The users from whom trust starts.
            method: Without `seeds`, "resistant" derives them so that fake accounts gain nothing by their number, and
                "pagerank" starts from all users.

        Returns:
            user, rank, score.

        Raises:
            InputError: If `seeds` is empty or has an unknown user, or `method` is unknown.
        """
        return self._queries.risk.compute_reputation(seeds, method)

    def assess_trust(self, trusters: Ids, trustees: Ids) -> pd.DataFrame:
        """Assess whether each truster should trust each trustee.

        Args:
            trusters: One id, or one per pair.
            trustees: One id, or one per pair.

        Returns:
            truster, trustee, score (the calibrated probability of trust rather than distrust; NaN for an unknown
            trustee), stated (the truster's own signed weight, or NaN), support_for and support_against (how many users
            whom the truster trusts have stated trust and distrust), and source (stated, evidence, unverified, unknown
            or fallback).

        Raises:
            InputError: If an id is invalid, or the lengths differ.
        """
        return self._queries.risk.assess_trust(trusters, trustees)

    def explain_trust(self, truster: Id, trustee: Id) -> Explanation:
        """Explain the score of `assess_trust` by signed paths, with their weights and times.

        Args:
            truster: The user who decides.
            trustee: The user who is assessed.

        Returns:
            An Explanation, with a row for each statement by either user or by a user whom the truster trusts.

        Raises:
            InputError: If `truster` or `trustee` is not a single id.
        """
        return self._queries.risk.explain_trust(truster, trustee)

    def find_sybil_groups(self, seeds: Ids | None = None, min_score: float | None = None) -> pd.DataFrame:
        """Find the groups of users who trust each other and get almost no trust from the rest.

        Args:
            seeds: Users who are known to be real. By default they are derived from the majority of accounts.
            min_score: The lowest score to report, from 0 to 1. By default 0.25.

        Returns:
            A row for each member: group (from 1, by descending score), user, score, and the group's size,
            links_inside, links_in, links_out, distrust_in, distrust_out, first_time, last_time, first_in_time and
            last_in_time.

        Raises:
            InputError: If `seeds` is empty or has an unknown user, or `min_score` is out of range.
        """
        return self._queries.risk.find_sybil_groups(seeds, min_score)

    def trusted(self, user: Ids, depth: int | None = None) -> pd.DataFrame:
        """List everyone whom a user reaches over effective trust.

        Args:
            user: The truster, or several.
            depth: The most hops: 1, 2 or 3. By default the active setting.

        Returns:
            truster, trustee, distance, weight, stated.

        Raises:
            NotFoundError: If a user is not in the graph.
            InputError: If `depth` is invalid.
        """
        return self._queries.find_trusted(user, depth)

    @overload
    def trust_between(self, truster: Id, trustee: Id, depth: int | None = None) -> Trust: ...
    @overload
    def trust_between(self, truster: Ids, trustee: Ids, depth: int | None = None) -> pd.DataFrame: ...
    def trust_between(self, truster: Ids, trustee: Ids, depth: int | None = None) -> Trust | pd.DataFrame:
        """Find how much effective trust reaches one user from another, and a shortest path.

        Args:
            truster: Where the path starts.
            trustee: Where it ends.
            depth: The most hops: 1, 2 or 3. By default the active setting.

        Returns:
            A Trust for two ids. For lists of ids, a table of truster, trustee and the attributes of a Trust.

        Raises:
            NotFoundError: If a user is not in the graph.
            InputError: If `depth` is invalid.
        """
        return self._queries.find_trust_between(truster, trustee, depth)

    def neighbourhood(self, user: Id) -> "Picture":
        """Draw a user's links, ratings and recommendations.

        Args:
            user: Whom to draw.

        Returns:
            A Picture, which shows itself in a notebook and has `save`.

        Raises:
            NotFoundError: If the user is not in the graph.
        """
        return self._queries.draw_neighbourhood(user)

    def pull(self, rewired: bool = False) -> Dataset:
        """Read the whole graph.

        Args:
            rewired: Whether the Dataset's trust is effective trust, rather than stated trust.

        Returns:
            The ratings and the trust.
        """
        return read_snapshot(self._database, rewired).model_data

    def query(self, cypher: str, /, **parameters: Any) -> pd.DataFrame:
        """Run any Cypher.

        Args:
            cypher: The query.
            **parameters: Its parameters.

        Returns:
            Its result.

        Raises:
            ServerError: If Neo4j rejects the query.
        """
        with self._database.open_session(neo4j.WRITE_ACCESS) as session:
            return to_dataframe(session.run(cypher, parameters))

    def cypher(self, name: str, /, **parameters: Any) -> pd.DataFrame:
        """Run a query of the library.

        Args:
            name: The query's name, as `trustgraph cypher` lists it.
            **parameters: Its parameters. A setting that is left out is the graph's active one.

        Returns:
            Its result.

        Raises:
            InputError: If the query or a parameter is unknown, missing or invalid.
            NotFoundError: If a user is not in the graph.
        """
        return self._queries.run_library_query(name, parameters)


def _to_changes(where: Where | None) -> dict[str, Any]:
    return {} if where is None else {"where": where}


def _read_sources(ratings: Source | Dataset, trust: Source, options: dict[str, Any]) -> Dataset | None:
    if isinstance(ratings, Dataset):
        if trust is not None or options:
            raise InputError("A Dataset is loaded as it is. Pass other sources and options to tg.Dataset.")
        return ratings
    data = Dataset(ratings, trust, **options)
    return data if data.reports else None
