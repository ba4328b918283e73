/** A large push is preceded by an empty probe. */
const isPush = ({ url, headers }) => url.endsWith('/git-receive-pack') && headers['content-length'] !== '4';

/**
 * Adds `before the push` and `after the push` to the points at which a controller is killed. Set `loseAnswer` to have
 * the next push land with no answer, and the look that would settle it fail, while the controller lives.
 */
export function gitFaults(served, crashes, onPush = () => undefined) {
  const faults = { loseAnswer: false, lostAnswers: 0 };
  let failsNextLook = false;
  served.intercept = async (request, response) => {
    if (failsNextLook && request.url.endsWith('service=git-upload-pack')) {
      failsNextLook = false;
      return response.writeHead(503).end();
    }
    if (!isPush(request)) return false;
    if (await crashes.killAt('before the push')) return response.destroy();
    // The server ends its answer once it has taken the push.
    const answer = response.end.bind(response);
    response.end = async (body) => {
      const isLost = faults.loseAnswer;
      if (isLost) Object.assign(faults, { loseAnswer: false, lostAnswers: faults.lostAnswers + 1 });
      failsNextLook = isLost;
      if (isLost || (await crashes.killAt('after the push'))) response.destroy();
      else answer(body);
      onPush();
    };
    return false;
  };
  return faults;
}
