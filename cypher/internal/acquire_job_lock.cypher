// Never committed: while this transaction is open, the uniqueness constraint makes any other job wait here.
CREATE (:TrustGraphLock {id: 0})
