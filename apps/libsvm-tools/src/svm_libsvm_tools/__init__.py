"""Programs that stand in for LIBSVM's svm-train and svm-predict."""
