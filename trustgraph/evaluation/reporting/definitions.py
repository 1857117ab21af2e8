"""The meaning of each column of an evaluation, for readers of its report."""

METRIC_NOUNS = {
    "rmse": "rating error",
    "ndcg": "list quality",
    "auc": "separation of trust from distrust",
    "shift": "rating shift",
}

COLUMN_DEFINITIONS = {
    "users": "The group whose test rows are counted. The rows of each group are sorted best first.",
    "tested": "The number of test pairs, or for lists the number of users.",
    "mae": "The mean distance between a predicted rating and the real one. Lower is better.",
    "rmse": "The typical error of a predicted rating, in which large errors weigh more. Lower is better.",
    "covered_mae": "The mae of the covered predictions alone.",
    "covered_rmse": "The rmse of the covered predictions alone. It favours a model that covers only easy pairs.",
    "coverage": "The fraction of predictions that come from the model, and not from a fallback average.",
    "in_interval": "The fraction of real ratings inside the predicted interval. It should be about 0.8.",
    "ndcg": "How near the top of the list the user's real choices are, from 0 (absent) to 1 (first). Higher is better.",
    "precision": "The fraction of the list that the user really chose. Higher is better.",
    "recall": "The fraction of the user's real choices that is in the list. Higher is better.",
    "map": "The precision at each real choice in the list, averaged. Higher is better.",
    "mrr": "1 / the rank of the first real choice in the list. Higher is better.",
    "catalogue": "The fraction of all candidates that is in anyone's list. Higher means more variety.",
    "auc": "The chance that a trust link scores above a distrust link. 0.5 is guessing, and 1 is perfect.",
    "macro_f1": "How well both trust and distrust are recognised at a threshold of 0.5. 1 is perfect.",
    "shift": "How far the fake accounts move the predicted rating of their target. Nearer 0 is better.",
    "listed_before": "The fraction of users whose list has the target before the attack.",
    "listed_after": "The same fraction after the attack. Lower is better.",
    "suggested": "The fraction of users to whom LinkBlend suggests trusting a fake account. Lower is better.",
    "reputation_rank": "The best fake account's rank by default reputation, as a fraction of all. Higher is better.",
    "pagerank_rank": "The same by plain PageRank.",
    "ring_precision": "The fraction of fake accounts in the sybil group that has most of them.",
    "ring_recall": "The fraction of the fake accounts that are in that group.",
    "seconds": "The median time to fit and test one fold.",
    "gain": "The improvement over the best baseline. It is clear if its interval excludes 0.",
}
