"""Convert fitted models to and from those of `sklearn.svm`.

scikit-learn's modules are imported on first use, since `import svm_estimators` does not need them.
"""
