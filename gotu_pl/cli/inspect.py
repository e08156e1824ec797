"""`gotu inspect`: the spectrum and measures of a run's model."""

from gotu_pl.cli.saved import make_parser, opened_run, print_report
from gotu_pl.errors import require_at_least


def run(arguments: list[str]) -> int:
    """Measure the last checkpoint of a run, and print everything beside the theory."""
    description = "The spectrum and measures of a run's model, beside those of the min-degree interpolator."
    parser = make_parser("inspect", description)
    parser.add_argument("--terms", metavar="T", nargs="+", default=[], help="more monomials to measure, such as x0*x3")
    parser.add_argument("--largest", metavar="N", type=int, help="add the N largest terms (12) and the influences")
    parser.add_argument(
        "--search_queries",
        metavar="Q",
        type=int,
        help="on a sampled cube, the most queries in the search for them (2^20 with --largest, and otherwise 2^16)",
    )
    parser.add_argument(
        "--rivals",
        metavar="NAME",
        nargs="*",
        help="say which theory predicts the model: min_degree, target, zero, constant, nearest, min_l1, "
        "random_features[:ACTIVATION], ntk[:DEPTH], empirical_ntk, or an import path (default: all); and for noisy "
        "labels, pairwise[:RIDGE] or ridge[:RIDGE][:KERNEL]; and for classifiers, max_margin[:ntk]",
    )
    options, others = parser.parse_known_args(arguments)
    require_at_least(0, largest=options.largest)
    require_at_least(1, search_queries=options.search_queries)
    if options.largest is None:  # nobody has asked for a search, so it is kept short
        options.largest, options.search_queries = 12, options.search_queries or 2**16
    with opened_run(others) as saved:
        from gotu_pl.theory.predictors.names import read_predictors

        names = saved.cli.rivals if options.rivals is None else options.rivals or ["all", *saved.cli.rivals]
        predictors = read_predictors(names, saved.start)
        if (measurement := saved.measure()) is not None:
            report = saved.report(measurement, options.terms, options.largest, options.search_queries, predictors)
            print_report(saved, report, as_json=options.json, in_full=True)
    return 0
