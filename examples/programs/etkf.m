% The ensemble transform Kalman filter, by a thin SVD of the whitened anomalies.
%
%     riccati-verify conform --command "octave-cli --quiet --norc etkf.m" --kind ensemble
take = @(rows, columns) fscanf(stdin, "%f", [columns, rows])';  % matrices come row by row

while numel(sizes = fscanf(stdin, "%d", 3)) == 3
  [d, k, N] = num2cell(sizes){:};
  E = take(d, N); H = take(k, d); R = take(k, k); y = take(k, 1);
  try
    m = mean(E, 2); X = E - m; L = chol(R, "lower");
    [U, S, V] = svd(L \ (H * X) / sqrt(N - 1), "econ"); s = diag(S);
    w = V * (s ./ (1 + s.^2) .* (U' * (L \ (y - H * m)))) / sqrt(N - 1);
    E = m + X * w + X + X * V * ((1 ./ sqrt(1 + s.^2) - 1) .* V');
    printf("E"); printf(" %.17g", E'); printf("\nend\n");
  catch failure
    printf("error %s\n", failure.message);
  end
  fflush(stdout);
end
